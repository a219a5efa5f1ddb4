package control

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newServer(t *testing.T) *Server {
	s := NewServer()
	t.Cleanup(s.Close)
	Handle(s, "repeat", func(_ context.Context, n int) (string, error) {
		if n < 0 {
			return "", errors.New("negative")
		}
		return strings.Repeat("a", n), nil
	})
	s.HandleStream("echo", func(_ context.Context, conn net.Conn) {
		_, _ = io.WriteString(conn, "hi ")
		_, _ = io.Copy(conn, conn)
	})
	return s
}

func listenIn(t *testing.T, s *Server, dir string) *Client {
	t.Helper()
	if err := errors.Join(os.MkdirAll(dir, 0o700), s.Listen(t.Context(), dir)); err != nil {
		t.Fatal(err)
	}
	return must(Dial(dir))
}

// eachWay runs the test over every way to reach a server.
func eachWay(t *testing.T, test func(*testing.T, *Server, *Client)) {
	t.Run("in process", func(t *testing.T) {
		s := newServer(t)
		test(t, s, s.Client())
	})
	for name, below := range map[string]string{"socket": "", "deep": strings.Repeat("a deep folder/", 40)} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			test(t, s, listenIn(t, s, filepath.Join(t.TempDir(), below)))
		})
	}
}

func TestCall(t *testing.T) {
	eachWay(t, func(t *testing.T, _ *Server, c *Client) {
		for _, test := range []struct {
			name string
			req  any
			want string
		}{
			{"repeat", -1, "negative"}, {"repeat", "x", "read the repeat request"}, {"echo", 1, `does not know "echo"`},
			{"repeat", maxFrame, "larger than 16 MiB"},
		} {
			if _, err := Call[string](t.Context(), c, test.name, test.req); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %s", err, test.want)
			}
		}
		if got, err := Call[string](t.Context(), c, "repeat", 3); got != "aaa" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestStreamLastsUntilClose(t *testing.T) {
	eachWay(t, func(t *testing.T, s *Server, c *Client) {
		ctx, cancel := context.WithCancel(t.Context())
		conn := must(c.Stream(ctx, "echo"))
		defer func() { _ = conn.Close() }()
		cancel()
		got := make([]byte, 6)
		must(io.ReadFull(conn, got[:3]))
		must(io.WriteString(conn, "you"))
		must(io.ReadFull(conn, got[3:]))
		s.Close()
		if rest, _ := io.ReadAll(conn); string(got)+string(rest) != "hi you" {
			t.Errorf("got %q, then %q", got, rest)
		}
		if _, err := c.Stream(t.Context(), "echo"); !errors.Is(err, ErrNotRunning) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestCallerLeavingEndsTheHandler(t *testing.T) {
	eachWay(t, func(t *testing.T, s *Server, c *Client) {
		caller, leave := context.WithCancel(t.Context())
		defer leave()
		ended := make(chan struct{})
		Handle(s, "wait", func(ctx context.Context, _ struct{}) (int, error) {
			leave()
			<-ctx.Done()
			close(ended)
			return 0, nil
		})
		if _, err := Call[int](caller, c, "wait", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-ended
	})
}

func TestStaleSocketIsReplacedByAPrivateOne(t *testing.T) {
	dir := t.TempDir()
	if _, err := Dial(filepath.Join(dir, "missing")); !errors.Is(err, ErrNotRunning) {
		t.Errorf("with no folder: %v", err)
	}
	_ = must(listen(t.Context(), dir)).Close() // leaves the file, as a crash does
	if _, err := Dial(dir); !errors.Is(err, ErrNotRunning) {
		t.Errorf("with a stale socket: %v", err)
	}
	s := newServer(t)
	must(Call[string](t.Context(), listenIn(t, s, dir), "repeat", 1))
	if mode := must(os.Stat(filepath.Join(dir, socketName))).Mode(); mode != os.ModeSocket|0o600 {
		t.Errorf("the socket's mode is %v", mode)
	}
	s.Close()
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestOversizedFrameIsRefusedUnread(t *testing.T) {
	if err := readFrame(strings.NewReader("\xff\xff\xff\xff"), new(request)); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}
