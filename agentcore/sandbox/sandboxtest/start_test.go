package sandboxtest_test

import (
	"testing"

	"paws/agentcore/sandbox"
	"paws/agentcore/sandbox/netguard"
	"paws/agentcore/sandbox/sandboxtest"
	_ "paws/cmd/paws/app" // the helper is the whole binary, so every package's start-up counts
)

func TestMain(m *testing.M) {
	sandbox.Main()
	m.Run()
}

// BenchmarkCommand times a whole life: start, proxy, run and clean-up.
func BenchmarkCommand(b *testing.B) {
	for _, tier := range []sandbox.Tier{sandbox.Namespaces, sandbox.Landlock} {
		b.Run(string(tier), func(b *testing.B) {
			s := sandboxtest.New(b, sandbox.Options{Tier: tier, Guard: new(netguard.Guard)})
			cmd := sandbox.Cmd{Args: []string{"true"}, Workspace: b.TempDir(), Network: true}
			for b.Loop() {
				if err := s.Run(b.Context(), cmd); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
