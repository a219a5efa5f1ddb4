package coordinator

import (
	"errors"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"paws/agentcore/condense"
	"paws/llm"
)

const maxSightings = 4096

// sighting is one picture as it is shown to one profile.
type sighting struct{ profile, path string }

// sightings remembers whether profiles have taken pictures. A picture stays in its
// conversation, so one that is refused would otherwise fail every later call first.
type sightings struct{ taken *lru.Cache[sighting, bool] }

func newSightings() sightings {
	taken, _ := lru.New[sighting, bool](maxSightings) // the only error is for a size below 1
	return sightings{taken}
}

// fit returns the messages without the pictures that a profile cannot take, and lists those that are left.
func (s sightings) fit(p llm.Profile, messages []llm.Message) (_ []llm.Message, shown []sighting) {
	if !slices.ContainsFunc(messages, hasImages) {
		return messages, nil
	}
	messages = slices.Clone(messages)
	for i, m := range messages {
		if !p.Vision || slices.ContainsFunc(m.Images, func(image llm.Image) bool {
			taken, known := s.taken.Get(sighting{p.Name, image.Path})
			return known && !taken
		}) {
			messages[i] = condense.WithoutImages(m, "system: this model cannot see the picture; say so if it matters")
		}
		for _, image := range messages[i].Images {
			shown = append(shown, sighting{p.Name, image.Path})
		}
	}
	return messages, shown
}

// learn records a call that was answered in the end. A picture that was ever taken is above suspicion.
func (s sightings) learn(taken, suspects []sighting) {
	for _, picture := range taken {
		s.taken.Add(picture, true)
	}
	for _, picture := range suspects {
		s.taken.ContainsOrAdd(picture, false)
	}
}

// mayBeAPicture reports whether a picture could have caused a failure. Servers that cannot
// see answer with a client error or a server error, but not as busy or out of reach.
func mayBeAPicture(err error) bool {
	failure, ok := errors.AsType[*llm.Error](err)
	return ok && (failure.Class == llm.Fatal || (failure.Class == llm.Retry && !failure.Unbilled))
}

func hasImages(m llm.Message) bool { return len(m.Images) > 0 }
