package e2e

import (
	"database/sql"
	"io/fs"
	"path/filepath"
	"strings"
)

func (in *installation) contains(text string, parts ...string) {
	in.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			in.t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// prints runs a command that must succeed and print each of the wanted texts.
func (in *installation) prints(args []string, wanted ...string) string {
	in.t.Helper()
	output := in.output("", args...)
	in.contains(output, wanted...)
	return output
}

// chatHolds is prints for lines that are piped to "paws chat".
func (in *installation) chatHolds(input string, wanted ...string) string {
	in.t.Helper()
	output := in.output(input+"\n", "chat")
	in.contains(output, wanted...)
	return output
}

// expectChat pipes input to "paws chat", which must print these answers and nothing else.
func (in *installation) expectChat(input, answers string) {
	in.t.Helper()
	if got, want := in.run(input, "chat"), (result{stdout: answers}); got != want {
		in.t.Errorf("paws chat gave %+v, not %+v", got, want)
	}
}

// declines runs a command that must fail, and say why.
func (in *installation) declines(want string, args ...string) {
	in.t.Helper()
	if r := in.run("", args...); r.code != 1 || !strings.Contains(r.stderr, want) {
		in.t.Errorf("paws %s should fail with %q: %+v", strings.Join(args, " "), want, r)
	}
}

// alter changes the database of a paws that is stopped.
func (in *installation) alter(statement string) {
	in.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(in.dataDir, "paws.db"))
	in.must(err)
	defer db.Close()
	_, err = db.Exec(statement)
	in.must(err)
}

// holders lists the files of the data folder that have a text in their bytes.
func (in *installation) holders(text string) (paths []string) {
	in.t.Helper()
	in.must(filepath.WalkDir(in.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(in.read(path), text) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
