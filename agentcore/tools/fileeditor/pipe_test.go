//go:build unix

package fileeditor_test

import (
	"syscall"
	"testing"
)

func TestAPipeIsRefused(t *testing.T) {
	f := setup(t)
	f.put("f", "")
	f.must(syscall.Mkfifo(f.path("pipe"), 0o600))
	f.must(syscall.Mkfifo(f.path("skills"), 0o600))
	f.env.Owner = false
	f.fails("regular file", "view", "pipe", nil)
	f.fails("regular file", "create", "pipe", content("x"))
	f.fails("not a folder", "create", "pipe/x", content("x"))
	if got := f.ok("view", ".", nil); got != "f\npipe\nskills" {
		t.Errorf("got %q", got)
	}
}
