package terminal

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"paws/bridges"
	"paws/bridges/bridgetest"
)

// person is a client that notes what it is shown. It speaks the frames itself, because
// Chat would hold each line back until the one before it is answered.
type person struct {
	conn net.Conn

	mu    sync.Mutex
	shown []bridgetest.Shown
}

func (p *person) listen(t *testing.T, dir string) {
	next := frameReader(p.conn)
	for f, err := next(); err == nil; f, err = next() {
		one := bridgetest.Shown{ID: f.Out.Key, Text: f.Out.Text}
		if f.Out.File != nil {
			path, err := save(f.Out.File, dir)
			if err != nil {
				t.Error(err)
			}
			one.FileName = strings.TrimPrefix(filepath.Base(path), "paws-")
			one.File, _ = os.ReadFile(path)
		}
		p.mu.Lock()
		p.shown = append(p.shown, one)
		p.mu.Unlock()
		_ = writeFrame(p.conn, frame{Kind: kindPrinted, ID: f.Out.Key})
	}
}

func TestConformance(t *testing.T) {
	bridgetest.Run(t, func(t *testing.T) bridgetest.Platform {
		near, far := net.Pipe()
		b, p, dir := New(), &person{conn: near}, t.TempDir()
		var workers sync.WaitGroup
		t.Cleanup(workers.Wait)
		workers.Go(func() { b.Serve(t.Context(), far) })
		workers.Go(func() { p.listen(t, dir) })
		if err := writeFrame(near, frame{Kind: kindAttach, ID: "main"}); err != nil {
			t.Fatal(err)
		}
		return bridgetest.Platform{
			New:    func() bridges.Bridge { return b },
			Sender: Owner,
			Say:    func(text string) { _ = writeFrame(near, frame{Kind: kindSay, ID: bridgetest.NewKey(), Text: text}) },
			Shown: func() []bridgetest.Shown {
				p.mu.Lock()
				defer p.mu.Unlock()
				return slices.Clone(p.shown)
			},
			Transient: true,
		}
	})
}

func TestFilesAreSavedUnderSafeUnusedNames(t *testing.T) {
	dir, spare, spooled := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "spooled")
	t.Setenv("TMPDIR", spare)
	receive := func(in, name, content string) (string, error) {
		s := newStage(t)
		var out strings.Builder
		wait := s.chat(t.Context(), Options{In: strings.NewReader("send it"), Out: &out, Err: &out, Dir: in})
		if content != "" {
			if err := os.WriteFile(spooled, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s.send(bridges.Outgoing{File: &bridges.File{Name: name, Path: spooled}, Settles: []string{s.hear("send it").ID}})
		_ = os.Remove(spooled)
		err := wait()
		return out.String(), err
	}
	for i, c := range []struct{ in, name, want string }{
		{dir, "a b.txt", filepath.Join(dir, "paws-a_b.txt")},
		{dir, "a b.txt", filepath.Join(dir, "paws-a_b-2.txt")},
		{dir, "../../.envrc", filepath.Join(dir, "paws-.envrc")},
		{dir, "\x1b$(x)" + strings.Repeat("é", 300) + ".md", filepath.Join(dir, "paws-___x_"+strings.Repeat("é", 43)+".md")},
		{filepath.Join(dir, "gone"), "Makefile", filepath.Join(spare, "paws-Makefile")},
	} {
		printed, err := receive(c.in, c.name, fmt.Sprint(i))
		if content, _ := os.ReadFile(c.want); err != nil || printed != "[file saved as "+c.want+"]\n" || string(content) != fmt.Sprint(i) {
			t.Errorf("%.20q: printed %q, saved %q, %v", c.name, printed, content, err)
		}
	}
	if printed, err := receive(dir, "lost.txt", ""); err == nil || !strings.Contains(printed, "cannot save lost.txt") {
		t.Errorf("a missing file gave %q, %v", printed, err)
	}
}
