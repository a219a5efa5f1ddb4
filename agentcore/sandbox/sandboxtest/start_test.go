package sandboxtest_test

import (
	"slices"
	"testing"
	"time"

	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/sandbox/sandboxtest"
	_ "paws/cmd/paws/app" // the helper is the whole binary, so every package's start-up counts
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// BenchmarkCommand times a whole life: start, proxy, run and clean-up. It also reports the time until the program runs.
func BenchmarkCommand(b *testing.B) {
	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		b.Run(string(tier), func(b *testing.B) {
			s := sandboxtest.New(b, sandbox.Options{Tier: tier, Guard: new(netguard.Guard)})
			cmd := sandbox.Cmd{Args: []string{"true"}, Workspace: b.TempDir(), Network: true}
			var starts []time.Duration
			for b.Loop() {
				began := time.Now()
				p, err := s.Start(b.Context(), cmd)
				if starts = append(starts, time.Since(began)); err == nil {
					err = p.Wait()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			slices.Sort(starts)
			b.ReportMetric(starts[len(starts)/2].Seconds()*1000, "median-start-ms")
		})
	}
}
