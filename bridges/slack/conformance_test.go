package slack

import (
	"testing"

	"paws/bridges"
	"paws/bridges/bridgetest"
	"paws/internal/fake/fakeslack"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	bridgetest.Run(t, func(t *testing.T) bridgetest.Platform {
		s := fakeslack.New(t)
		return bridgetest.Platform{
			New:    func() bridges.Bridge { return newBridge(s) },
			Sender: "U1",
			Say:    func(text string) { s.Say("U1", text) },
			Shown: func() (shown []bridgetest.Shown) {
				for _, m := range s.Replies("DU1") {
					shown = append(shown, bridgetest.Shown{ID: m.TS, Text: m.Text})
				}
				return shown
			},
			Unacked: s.Unacked,
			Expire:  s.Expire,
			Fail: func(fault bridgetest.Fault) bool {
				s.Fail("chat.postMessage", map[bridgetest.Fault]fakeslack.Fault{
					bridgetest.CutBefore: fakeslack.DropBefore(), bridgetest.CutAfter: fakeslack.DropAfter(),
					bridgetest.Refusal: fakeslack.Refusal("is_archived"), bridgetest.Throttle: fakeslack.RateLimited(),
				}[fault])
				return true
			},
			Fits:    func(chunk string) bool { return len(chunk) <= 4000 },
			Crowd:   []string{"<!channel>", "<!here>", "<!everyone>", "<!subteam^S1>"},
			NoFiles: true,
		}
	})
}
