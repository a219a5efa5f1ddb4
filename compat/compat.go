// Package compat reads the manifest that pins paws to OpenHands' SDK, and compares it
// with a checkout of that SDK. It is for development, and is not linked into paws.
package compat

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed openhands.yaml
var manifestText []byte

// Manifest names what paws follows, and says what became of each part of it.
type Manifest struct {
	SDK        struct{ Repository, Commit, Version string }
	Client     struct{ Package, Version string }
	Subsystems []Subsystem
	Routes     []RouteGroup
}

// Disposition is what paws does about a part of the SDK.
type Disposition string

// The dispositions.
const (
	Ported    Disposition = "ported"
	Deviation Disposition = "deviation" // paws has it, and behaves differently on purpose
	Excluded  Disposition = "excluded"
	Deferred  Disposition = "deferred"
)

// Built reports whether paws has such a part.
func (d Disposition) Built() bool { return d == Ported || d == Deviation }

// Decision is a disposition with its grounds.
type Decision struct {
	Disposition Disposition
	Reason      string
	// Until says what would bring back a part that is deferred.
	Until string
}

// Subsystem is a set of the SDK's files and folders.
type Subsystem struct {
	Name     string
	Paths    []string
	Decision `yaml:",inline"`
	// Packages are ours that do its job.
	Packages []string
}

// RouteGroup is some routes of the agent server, each written as "METHOD /path". A socket's method is GET.
type RouteGroup struct {
	Routes   []string
	Decision `yaml:",inline"`
}

// Pinned returns the project's manifest.
func Pinned() (Manifest, error) { return Parse(manifestText) }

// Parse reads a manifest, and refuses one that leaves anything without grounds or lists it twice.
func Parse(text []byte) (m Manifest, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&m); err != nil {
		return m, fmt.Errorf("read the manifest: %w", err)
	}
	var errs []error
	if len(m.SDK.Commit) != 40 || strings.Trim(m.SDK.Commit, "0123456789abcdef") != "" {
		errs = append(errs, errors.New("sdk.commit must be a full hash"))
	}
	seen := map[string]bool{}
	check := func(d Decision, names []string) {
		errs = append(errs, d.check(names))
		for _, name := range names {
			if seen[name] {
				errs = append(errs, fmt.Errorf("%s is listed twice", name))
			}
			seen[name] = true
		}
	}
	for _, s := range m.Subsystems {
		check(s.Decision, s.Paths)
	}
	for _, g := range m.Routes {
		check(g.Decision, g.Routes)
	}
	return m, errors.Join(errs...)
}

func (d Decision) check(names []string) error {
	switch {
	case !slices.Contains([]Disposition{Ported, Deviation, Excluded, Deferred}, d.Disposition):
		return fmt.Errorf("%s: the disposition must be ported, deviation, excluded or deferred", names)
	case d.Reason == "" || len(names) == 0:
		return fmt.Errorf("%s: an entry needs a reason, and something that it is about", names)
	case (d.Disposition == Deferred) != (d.Until != ""):
		return fmt.Errorf("%s: what is deferred, and nothing else, needs an until", names)
	}
	return nil
}

// SubsystemOf returns the subsystem that lists the file, or the nearest folder above it.
func (m Manifest) SubsystemOf(file string) (Subsystem, bool) {
	for {
		if i := slices.IndexFunc(m.Subsystems, func(s Subsystem) bool { return slices.Contains(s.Paths, file) }); i >= 0 {
			return m.Subsystems[i], true
		}
		end := strings.LastIndexByte(file, '/')
		if end < 0 {
			return Subsystem{}, false
		}
		file = file[:end]
	}
}
