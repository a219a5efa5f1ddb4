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
					one := bridgetest.Shown{ID: m.TS, Text: m.Text}
					if m.File != nil {
						one.ID, one.FileName, one.File = m.File.ID, m.File.Name, m.File.Body
					}
					shown = append(shown, one)
				}
				return shown
			},
			Unacked: s.Unacked,
			Expire:  s.Expire,
			Fail: func(fault bridgetest.Fault) bool {
				method := "chat.postMessage"
				if s.Calls("files.completeUploadExternal") > 0 { // a check of files begins with one that works
					method = "files.completeUploadExternal"
				}
				s.Fail(method, map[bridgetest.Fault]fakeslack.Fault{
					bridgetest.CutBefore: fakeslack.DropBefore(), bridgetest.CutAfter: fakeslack.DropAfter(),
					bridgetest.Refusal: fakeslack.Refusal("is_archived"), bridgetest.Throttle: fakeslack.RateLimited(),
				}[fault])
				return true
			},
			Fits:  func(chunk string) bool { return len(chunk) <= 4000 },
			Crowd: []string{"<!channel>", "<!here>", "<!everyone>", "<!subteam^S1>"},
			SayFile: func(name, mime string, content []byte) {
				s.Post(fakeslack.Message{User: "U1", File: &fakeslack.File{Name: name, MIME: mime, Body: content}})
			},
			Typing: func() bool { return len(s.Messages("DU1")[0].Reactions) > 0 },
			Click:  func(id, label string) { s.Click("U1", "DU1", id, label) },
		}
	})
}
