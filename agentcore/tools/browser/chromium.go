package browser

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/pool"
)

const (
	startPatience = time.Minute
	closePatience = 3 * time.Second // for saving the cookies
	maxTabs       = 8
	// processFactor allows for the hundred threads that it starts with, and a dozen for each site in a page.
	processFactor = 4
)

// flags leave out Chromium's own sandbox, which cannot start inside ours, and all that it does unasked.
// What bypasses the proxy has no route. So localhost is taken off that list, and the hosts from which
// it fetches components and dictionaries whatever the flags say are put on it.
const flags = `--headless --no-sandbox --no-zygote --disable-gpu --remote-debugging-pipe --no-startup-window --no-first-run
	--user-data-dir=` + sandbox.WorkspacePath + ` --disk-cache-dir=/tmp/cache --disk-cache-size=33554432 --password-store=basic
	--proxy-bypass-list=<-loopback>;update.googleapis.com;redirector.gvt1.com
	--disable-quic --disable-background-networking --disable-component-update --disable-sync
	--disable-extensions --disable-component-extensions-with-background-pages --disable-default-apps --disable-domain-reliability
	--disable-client-side-phishing-detection --disable-breakpad --no-pings --mute-audio --deny-permission-prompts
	--disable-back-forward-cache --disable-background-timer-throttling --disable-renderer-backgrounding --hide-scrollbars
	--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,OptimizationHints,MediaRouter,Translate`

// chromium is one chat's browser, with a tab for each conversation.
type chromium struct {
	*pool.Life
	previous *chromium
	wire     *devTools

	mu        sync.Mutex
	tabs      map[int64]*tab
	complaint []byte // the end of what it has printed
}

func newChromium(previous *chromium) *chromium {
	return &chromium{Life: pool.NewLife(), previous: previous, wire: newDevTools(), tabs: map[int64]*tab{}}
}

// start starts the browser, unless it has been.
func (c *chromium) start(ctx context.Context, options Options, profile string) error {
	if !c.Begin() {
		return nil
	}
	if c.previous != nil { // a profile serves one browser at a time
		c.previous.AwaitEnd()
		c.previous = nil
	}
	if err := c.launch(options, profile); err != nil {
		c.Gone(err)
		return fmt.Errorf("start the browser: %w", err)
	}
	err := c.wire.call(ctx, "", "Browser.setDownloadBehavior", params{"behavior": "deny"}, nil)
	if err == nil {
		err = c.wire.call(ctx, "", "Target.setDiscoverTargets", params{"discover": true}, nil)
	}
	if err == nil {
		return nil
	}
	c.End(err)
	c.AwaitEnd()
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Errorf("start %s: %w\n%s", options.Program, context.Cause(c.Context()), strings.ToValidUTF8(string(c.complaint), ""))
}

// launch gives Chromium its profile in place of a workspace, and none of the mounts that commands get.
func (c *chromium) launch(options Options, profile string) error {
	_ = os.Remove(filepath.Join(profile, "SingletonLock")) // left by a kill
	commands, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer commands.Close()
	from, answers, err := os.Pipe()
	if err != nil {
		return errors.Join(err, to.Close())
	}
	defer answers.Close()
	cmd := sandbox.Cmd{
		Args:      append([]string{options.Program, fmt.Sprint("--proxy-server=http://127.0.0.1:", sandbox.ProxyPort)}, strings.Fields(flags)...),
		Workspace: profile, Apart: true, Network: true, ExtraFiles: []*os.File{commands, answers}, Stderr: c,
		Limits: sandbox.Limits{Time: sandbox.Unlimited, Output: sandbox.Unlimited, Processes: processFactor * options.Sandbox.Limits().Processes},
	}
	if !options.Sandbox.Shows(options.Program) {
		cmd.Mounts = []sandbox.Mount{{Path: filepath.Dir(options.Program)}}
	}
	process, err := options.Sandbox.Start(context.Background(), cmd)
	if err != nil {
		return errors.Join(err, to.Close(), from.Close())
	}
	go c.supervise(process, to, from)
	return nil
}

func (c *chromium) supervise(process *sandbox.Process, to, from *os.File) {
	ended, end := context.WithCancelCause(context.Background())
	var tasks sync.WaitGroup
	tasks.Go(func() {
		if c.wire.serve(to, from, c.handle) != nil {
			c.End(errors.New("a page sent too much at once"))
		}
	})
	tasks.Go(func() { end(errors.Join(errClosed, process.Wait())) })
	select {
	case <-ended.Done():
		c.End(context.Cause(ended))
	case <-c.Context().Done():
		c.wire.post("", "Browser.close", nil, nil)
		defer time.AfterFunc(closePatience, process.Kill).Stop()
	}
	tasks.Wait()
	c.Gone(errClosed)
}

// Write takes in what Chromium prints.
func (c *chromium) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.complaint = append(c.complaint, data...)
	c.complaint = slices.Delete(c.complaint, 0, max(0, len(c.complaint)-600))
	return len(data), nil
}

func (c *chromium) handle(m message) {
	if window := m.Params.TargetInfo; m.Method == "Target.targetCreated" && window.Type == "page" && window.OpenerID != "" {
		c.wire.post("", "Target.closeTarget", params{"targetId": window.TargetID}, nil)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tabs {
		if t.session == m.Session {
			t.handle(m)
		}
	}
}

func (c *chromium) tab(conversation int64) *tab {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tabs[conversation]
	if t != nil {
		t.used = time.Now()
	}
	return t
}

// openTab gives the conversation a tab, if need be in place of the one unused for longest.
func (c *chromium) openTab(ctx context.Context, options Options, profile string, conversation int64) (*tab, error) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if err := c.start(ctx, options, profile); err != nil {
		return nil, err
	}
	t, err := newTab(ctx, c.wire)
	if err != nil {
		c.End(err)
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tabs[conversation] = t; len(c.tabs) > maxTabs {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(c.tabs)), func(a, b int64) int { return c.tabs[a].used.Compare(c.tabs[b].used) })
		c.tabs[oldest].close()
		delete(c.tabs, oldest)
	}
	return t, nil
}

// closeTab ends the browser with its last tab. It does not wait.
func (c *chromium) closeTab(conversation int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.tabs[conversation]; t != nil {
		t.close()
		if delete(c.tabs, conversation); len(c.tabs) == 0 {
			c.End(sandbox.ErrKilled)
		}
	}
}
