package paws_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layout lists the parts of the module, and what each may import from outside itself.
// A package belongs to the longest part that holds it. "x" is that package alone,
// and "x/..." takes in those below it.
var layout = map[string][]string{
	"cmd/paws":          {"..."},
	"cmd/paws/app":      {"..."},
	"cmd/paws/server":   {"coordinator/...", "accounting/...", "agentcore/...", "subscription/...", "bridges", "llm", "internal/database"},
	"compat":            {},
	"coordinator":       {"bridges", "lanes/...", "agentcore/...", "accounting/...", "llm", "internal/database"},
	"bridges":           {},
	"lanes":             {"internal/database"},
	"agentcore":         {"llm"},
	"llm":               {},
	"subscription":      {"llm"},
	"accounting":        {"llm", "internal/database"},
	"internal/database": {},
	"internal/config":   {},
	"deploy":            {},
}

func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func testOnly(pkg string) bool {
	return within(pkg, "internal/fake") || within(pkg, "e2e") || strings.HasSuffix(pkg, "test")
}

// objection says why one of our packages may not import another, or returns "".
func objection(from, to string) string {
	part := partOf(from)
	switch {
	case testOnly(from):
		return ""
	case testOnly(to):
		return "that package is for tests, and must not reach the binary"
	case within(to, part) || slices.ContainsFunc(layout[part], func(allowed string) bool {
		folder, below := strings.CutSuffix(allowed, "/...")
		return allowed == "..." || to == folder || below && within(to, folder)
	}):
		return ""
	}
	return "the layout gives " + part + " no such arrow"
}

func partOf(pkg string) string {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if _, listed := layout[pkg]; listed {
			return pkg
		}
	}
	return ""
}

// TestLayout reads the source itself, so that it covers every platform and build tag.
func TestLayout(t *testing.T) {
	arrows := 0
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch base := filepath.Base(name); {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || base == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(base, ".go") || strings.HasSuffix(base, "_test.go"):
			return nil
		}
		from := filepath.ToSlash(filepath.Dir(name))
		if partOf(from) == "" && !testOnly(from) {
			t.Errorf("%s has no place in the layout", name)
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, "\"`")
			if to, ours := strings.CutPrefix(imported, "paws/"); ours {
				arrows++
				if why := objection(from, to); why != "" {
					t.Errorf("%s imports %s, but %s", name, to, why)
				}
			} else if (imported == "testing" || imported == "net/http/httptest") && !testOnly(from) {
				t.Errorf("%s imports %s, which must not reach the binary", name, imported)
			}
		}
		return nil
	})
	if err != nil || arrows == 0 {
		t.Fatalf("read %d imports: %v", arrows, err)
	}
}

func TestLayoutRefuses(t *testing.T) {
	for _, arrow := range [][2]string{
		{"lanes", "coordinator"},
		{"coordinator/commands", "bridges/slack"},
		{"agentcore/tools/speak", "llm/chat"},
		{"bridges/slack", "internal/database"},
		{"cmd/paws/server", "cmd/paws/app"},
		{"cmd/paws/app", "internal/fake/fakemodel"},
		{"internal/database", "internal/database/databasetest"},
	} {
		if objection(arrow[0], arrow[1]) == "" {
			t.Errorf("%s may import %s", arrow[0], arrow[1])
		}
	}
}
