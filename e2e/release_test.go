package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paws/internal/fake/fakemodel"
)

var newRelease = flag.String("new-release", "", "write testdata/releases/NAME.db.gz from this build")

// TestKeepRelease fills a database through the binary, to be kept as it is for good:
//
//	go test ./e2e -run KeepRelease -new-release 0.2
func TestKeepRelease(t *testing.T) {
	if *newRelease == "" {
		t.Skip("no release is named")
	}
	in := install(t)
	in.useModel(fakemodel.Sequence(
		fakemodel.Answer{Calls: []fakemodel.Call{{Name: "memory", Arguments: `{"action":"save","text":"likes green tea"}`}}},
		fakemodel.Answer{Text: "Noted, with ü and 🐾."},
		fakemodel.Answer{Status: 402, Text: "no credit"},
	))
	in.run("/timezone Tokyo\nremember my tea\n/remind every day at 8 water the plants\n/tasks pause 1\nthis one fails\n", "chat")
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := io.WriteString(zipper, in.read(filepath.Join(in.dataDir, "paws.db")))
	in.must(err)
	in.must(zipper.Close())
	file, err := os.OpenFile(filepath.Join("testdata", "releases", *newRelease+".db.gz"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	in.must(err)
	_, err = packed.WriteTo(file)
	in.must(err)
	in.must(file.Close())
}

func TestEveryReleasesDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	releases, _ := filepath.Glob("testdata/releases/*.db.gz")
	if len(releases) == 0 {
		t.Fatal("no release's database is kept")
	}
	for _, release := range releases {
		t.Run(filepath.Base(release), func(t *testing.T) {
			in := install(t)
			model := in.useModel(repeat)
			unzipped, err := gzip.NewReader(strings.NewReader(in.read(release)))
			in.must(err)
			data, err := io.ReadAll(unzipped)
			in.must(err)
			in.write(filepath.Join(in.dataDir, "paws.db"), string(data))

			has := func(got string, want ...string) {
				t.Helper()
				for _, part := range want {
					if !strings.Contains(got, part) {
						t.Errorf("%q is missing from %s", part, got)
					}
				}
			}
			has(strings.Join(strings.Fields(in.output("", "usage", "--json")), ""), `"calls":2`, `"refused":1`, `"known":2303`, `"USD":"0.0047775"`)
			has(in.output("", "tasks"), "water the plants", "paused")
			has(in.output("", "queue"), "terminal:main")
			has(in.output("", "conversations", "show", "1"), "remember my tea", "calls memory", "Noted, with ü and 🐾.")
			has(in.output("/whoami\n/memory\nstill there?\n", "chat"), "Asia/Tokyo", "likes green tea", "still there?")
			has(string(model.Requests()[0].Body), "remember my tea", "Noted, with ü")
		})
	}
}
