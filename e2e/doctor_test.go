package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"paws/internal/database"
	"paws/internal/fake/fakediscord"
	"paws/internal/fake/fakemodel"
)

type finding struct{ Check, Level, Detail, Fix string }

// doctor requires an exit code, and a fix for all that is not well.
func (in *installation) doctor(code int, args ...string) []finding {
	in.t.Helper()
	r := in.run("", append([]string{"doctor", "--json"}, args...)...)
	var report struct {
		OK       bool
		Findings []finding
	}
	in.must(json.Unmarshal([]byte(r.stdout), &report))
	if r.code != code || report.OK != (code == 0) || slices.ContainsFunc(report.Findings, func(f finding) bool { return f.Level != "ok" && f.Fix == "" }) {
		in.t.Errorf("doctor gave %+v", r)
	}
	return report.Findings
}

func (in *installation) finding(findings []finding, check, level, text string) {
	in.t.Helper()
	if !slices.ContainsFunc(findings, func(f finding) bool {
		return f.Check == check && f.Level == level && strings.Contains(f.Detail+"\n"+f.Fix, text)
	}) {
		in.t.Errorf("no %s of %s says %q in %+v", level, check, text, findings)
	}
}

func TestDoctorBesideAServiceSpendsNothing(t *testing.T) {
	t.Parallel()
	in := install(t)
	model, address := in.listedModel()
	in.set("profiles.default", `{provider: openai-compatible, base_url: %q, model: fake, api_key: %q}`, address, fakemodel.Key)
	chat := in.useSlack()
	in.serve()
	in.await("a healthy service", func() bool { return in.run("", "status").code == 0 })
	found := in.doctor(0)
	for check, text := range map[string]string{"database": "sound and up to date", "service": "running", "profile default": "lists fake", "slack": "both tokens"} {
		in.finding(found, check, "ok", text)
	}

	chat.SetScopes("chat:write")
	_, discord := in.discordApplication(func() string { return "0" })
	in.set("bridges.discord", `{token: %q, api_url: %q}`, fakediscord.Token, discord)
	in.set("bridges.whatsapp", "{}")
	in.set("profiles.stale", `{provider: openai-compatible, base_url: %q, model: fake, api_key: %q}`, address, in.secret("a-stale-key"))
	in.set("profiles.typo", `{provider: openai-compatible, base_url: %q, model: fkae, api_key: %q}`, address, fakemodel.Key)
	in.set("profiles.unlisted", `{provider: openai-compatible, base_url: %q, model: fake}`, model.URL)
	in.write(filepath.Join(in.home, ".env"), "")
	in.must(os.Chmod(filepath.Join(in.home, ".env"), 0o666))
	found = in.doctor(1)
	in.finding(found, "slack", "fail", "im:history")
	in.finding(found, "discord", "fail", "Message Content Intent")
	in.finding(found, "whatsapp", "fail", "paws login whatsapp")
	in.finding(found, "profile stale", "fail", "key")
	in.finding(found, "profile typo", "warn", "It lists: fake")
	in.finding(found, "profile unlisted", "warn", "unchecked")
	in.finding(found, "files", "fail", "chmod 600")
	if _, sockets := chat.Sockets(); model.Bill().Calls != 0 || sockets != 1 {
		t.Errorf("doctor made %d model calls and %d sockets", model.Bill().Calls, sockets-1)
	}
}

func TestDoctorOnConfigAndDatabase(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.finding(in.doctor(1), "config", "fail", "paws setup")
	if r := in.run("", "status"); r.code != 3 {
		t.Errorf("status gave %+v", r)
	}
	if _, err := os.Stat(in.dataDir); err == nil {
		t.Error("looking has made the data folder")
	}
	in.set("profiles.default.provider", "ehco")
	in.finding(in.doctor(1), "config", "fail", "did you mean echo")
	in.set("profiles.default.provider", "echo")
	in.set("owners", `["discord:alice"]`)
	in.finding(in.doctor(1), "config", "fail", "Copy User ID")
	in.set("owners", "[]")
	in.set("database_url", "postgres://paws:%s@/paws?host=%s", in.secret("pg-password"), in.home) // a folder with no server's socket
	found := in.doctor(1)
	in.finding(found, "config", "ok", "config.yaml")
	in.finding(found, "database", "fail", "cannot use PostgreSQL")
	in.set("database_url", `""`)

	in.output("hello\n", "chat")
	path := filepath.Join(in.dataDir, "paws.db")
	sound := in.read(path)
	in.write(path, sound[:len(sound)/2]+strings.Repeat("x", len(sound)/2))
	in.finding(in.doctor(1), "database", "fail", "damaged")

	files, _ := filepath.Glob(path + "*")
	for _, file := range files {
		in.must(os.Remove(file))
	}
	for _, test := range []struct {
		schemas     []database.Schema
		code        int
		level, text string
	}{
		{nil, 0, "warn", "older"},
		{[]database.Schema{{Name: "future", Files: fstest.MapFS{"schema/001_a.sql": {Data: []byte("CREATE TABLE future (a TEXT)")}}}}, 1, "fail", "newer"},
	} {
		db, err := database.Open(t.Context(), path, test.schemas...)
		in.must(err)
		in.must(db.Close())
		in.finding(in.doctor(test.code), "database", test.level, test.text)
	}
}
