package doctor

import (
	"maps"
	"os/exec"
	"slices"

	"paws/internal/config"
)

// checkMCP looks for each server's program, and starts none. A missing one would otherwise show only at its first call.
func checkMCP(servers config.MCP) (findings []Finding) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if command := servers[name].Command; command != "" {
			if _, err := exec.LookPath(command); err != nil {
				findings = append(findings, Finding{"mcp " + name, Warn, "found no program " + command, "Install it, or give its whole path in mcp." + name + ".command."})
			}
		}
	}
	return findings
}
