package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Whatever is sent, run, paused and interrupted, and whenever paws is killed, each
// message is in the log once and in order, and a last run ends with an answer.
func TestAPIKeepsOrderUnderAnySteering(t *testing.T) {
	t.Parallel()
	paws := install(t)
	paws.useModel(thinksTwice)
	api := paws.useAPI()
	server := api.serve()
	for seed := range uint64(3) {
		random, c := rand.New(rand.NewPCG(seed, 1)), api.create("")
		var sent []string
		send := func(run bool) {
			sent = append(sent, fmt.Sprintf("word-%d", len(sent)))
			api.call(200, "POST "+c+"/events", userSays(sent[len(sent)-1], run))
		}
		for step := range 30 {
			switch n := random.IntN(10); {
			case n < 5:
				send(n < 2)
			case n < 7:
				api.run(c)
			case n < 9:
				api.call(200, "POST "+c+"/pause", "")
			default:
				api.call(200, "POST "+c+"/interrupt", "")
			}
			if step == 15 {
				server.kill()
				server = api.serve()
			}
		}
		send(false)
		paws.await("a last answer", func() bool {
			api.run(c)
			return strings.Contains(api.call(200, "GET "+c, ""), `"execution_status":"finished"`)
		})
		logged := regexp.MustCompile(`word-\d+`).FindAllString(api.call(200, "GET "+c+"/events/search?kind=MessageEvent&source=user", ""), -1)
		if !slices.Equal(logged, sent) || api.answer(c) != "Done." || len(api.events(c, "kind=ConversationErrorEvent")) > 0 {
			t.Fatalf("seed %d: sent %v, logged %v: %v", seed, sent, logged, api.events(c, ""))
		}
	}
}

// run asks for a run, whether or not one is under way.
func (p apiPort) run(conversation string) {
	p.in.t.Helper()
	if status, reply := p.try("POST "+conversation+"/run", ""); status != http.StatusOK && status != http.StatusConflict {
		p.in.t.Fatalf("a run got %d: %s", status, reply)
	}
}
