package netguard

import "testing"

func FuzzRule(f *testing.F) {
	for _, text := range []string{"example.com", "*.Example.com.:443", "10.0.0.0/8", "[::1]:8080", "::ffff:1.2.3.4"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text)
		if err != nil {
			return
		}
		if (rule.name == "") != rule.prefix.IsValid() {
			t.Fatalf("%q is both a name and a range, or neither: %+v", text, rule)
		}
		if rule.name != "" && rule.matchesName("x"+rule.name, rule.port) != (rule.name[0] == '.') {
			t.Errorf("%q is wrong about x%s", text, rule.name)
		}
	})
}
