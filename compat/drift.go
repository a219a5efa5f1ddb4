package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Drift is what must be looked at before the pin moves to a commit.
type Drift struct {
	From, To string
	// Changed has the changed files by subsystem, each after git's letter for the change.
	Changed map[string][]string
	// Unclaimed are the commit's files that belong to no subsystem.
	Unclaimed []string
	// NewRoutes have no disposition, and GoneRoutes are listed but no longer served.
	NewRoutes, GoneRoutes []string
}

// Compare returns the drift from the pin to a revision.
func (m Manifest) Compare(c Checkout, revision string) (d Drift, err error) {
	if d.From, err = c.resolve(m.SDK.Commit); err != nil {
		return d, err
	}
	if d.To, err = c.resolve(revision); err != nil {
		return d, err
	}
	changes, err := c.names("diff-tree", "-r", "-z", "--name-status", "--no-renames", d.From, d.To)
	if err != nil {
		return d, err
	}
	d.Changed = map[string][]string{}
	for change := range slices.Chunk(changes, 2) {
		if s, ok := m.SubsystemOf(change[1]); ok {
			name := fmt.Sprintf("%s (%s)", s.Name, s.Disposition)
			d.Changed[name] = append(d.Changed[name], strings.Join(change, " "))
		}
	}
	if d.Unclaimed, err = c.names("ls-tree", "-r", "-z", "--name-only", d.To); err != nil {
		return d, err
	}
	d.Unclaimed = slices.DeleteFunc(d.Unclaimed, func(file string) bool {
		_, claimed := m.SubsystemOf(file)
		return claimed
	})
	served, err := c.routes(d.To)
	var listed []string
	for _, group := range m.Routes {
		listed = append(listed, group.Routes...)
	}
	d.NewRoutes, d.GoneRoutes = without(served, listed), without(listed, served)
	return d, err
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(s string) bool { return slices.Contains(some, s) })
}

// Undecided counts what the manifest would have to add or drop.
func (d Drift) Undecided() int { return len(d.Unclaimed) + len(d.NewRoutes) + len(d.GoneRoutes) }

func (d Drift) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "From %s to %s: %d subsystems changed, and %d entries need a decision.\n", d.From, d.To, len(d.Changed), d.Undecided())
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Changed)) {
		section(name, d.Changed[name])
	}
	section("Files in no subsystem", d.Unclaimed)
	section("Routes without a disposition", d.NewRoutes)
	section("Routes that are gone", d.GoneRoutes)
	return text.String()
}
