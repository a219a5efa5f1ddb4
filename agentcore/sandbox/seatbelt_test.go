package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// This checks the text of the profile, and not what macOS makes of it.
func TestSeatbeltProfile(t *testing.T) {
	const workspace = `/w/a") (allow default) (".b`
	p := plan{Args: []string{"sh"}, Workspace: workspace, Mounts: []mount{{Mount: Mount{workspace, workspace, true}}}, Protect: []string{"skills/"}}
	p.inSeatbelt(4321)
	profile := p.Args[slices.Index(p.Args, "-p")+1]
	if strings.Contains(profile, "allow default") || strings.Count(profile, "network") != 1 || !strings.Contains(profile, `"localhost:4321"`) ||
		strings.LastIndex(profile, "(allow file-write*") > strings.Index(profile, "(deny file-write*") {
		t.Errorf("profile:\n%s", profile)
	}
	_, pattern, _ := strings.Cut(p.Args[3], "=")
	for name, want := range map[string]bool{"skills": true, "SKILLS/a": true, "ſkills": true, "skillset": false, "a/skills": false} {
		if regexp.MustCompile(pattern).MatchString(workspace+"/"+name) != want {
			t.Errorf("%s: protected is not %t", name, want)
		}
	}
}
