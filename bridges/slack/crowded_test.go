package slack

import (
	"slices"
	"testing"

	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

// A frozen node keeps its socket, and Slack gives that one every other event.
func TestAFrozenNodesSocketCostsNoMessageItsPlace(t *testing.T) {
	t.Parallel()
	s, in := fakeslack.New(t), bridgetest.NewIntake()
	bridgetest.Start(t, newBridge(s), bridgetest.NewIntake())
	s.Deafen()
	bridgetest.Start(t, newBridge(s), in)
	want := []string{"1", "2", "3", "4", "5", "6", "7", "8"}
	for _, text := range want {
		s.Say("U1", text)
	}
	var got []string
	for _, m := range in.AwaitMessages(t, len(want)) {
		got = append(got, m.Text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("admitted %q", got)
	}
}
