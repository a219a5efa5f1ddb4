package deploy

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in THIRD_PARTY.md")

// linkedModules maps each module in any release target's binary to its folder.
func linkedModules(t *testing.T) map[string]string {
	if _, err := os.ReadFile("../go.mod"); err != nil { // so that the test cache sees it change
		t.Fatal(err)
	}
	modules := map[string]string{}
	for _, target := range [][2]string{{"linux", "amd64"}, {"linux", "arm64"}, {"linux", "arm"}, {"darwin", "amd64"}, {"darwin", "arm64"}} {
		list := exec.Command("go", "list", "-deps", "-f", `{{with .Module}}{{if not .Main}}{{.Path}} {{or .Dir (print "../vendor/" .Path)}}{{end}}{{end}}`, "paws/cmd/paws")
		list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+target[0], "GOARCH="+target[1]), os.Stderr
		output, err := list.Output()
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(output)) {
			if module, folder, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
				modules[module] = folder
			}
		}
	}
	return modules
}

// licenceOf names the licences in a module's main licence file, by phrases from their terms.
func licenceOf(t *testing.T, folder string) string {
	entries, err := os.ReadDir(folder)
	at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(strings.ToLower(e.Name()), "licen") })
	if at < 0 {
		t.Fatalf("%s has no licence file (%v)", folder, err)
	}
	raw, err := os.ReadFile(filepath.Join(folder, entries[at].Name()))
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ToLower(strings.Join(strings.Fields(string(raw)), " "))
	var names []string
	for name, phrase := range map[string]string{
		"MIT": "permission is hereby granted, free of charge", "Apache-2.0": "apache license",
		"ISC":     "distribute this software for any purpose with or without fee is hereby granted, provided",
		"MPL-2.0": "is subject to the terms of the mozilla public license, v. 2.0", "GPL-3.0": "gnu general public license version 3, 29 june 2007",
		"BSD-2-Clause": "redistribution and use in source and binary forms",
	} {
		if name == "BSD-2-Clause" && strings.Contains(text, "endorse or promote") {
			name = "BSD-3-Clause"
		}
		if strings.Contains(text, phrase) {
			names = append(names, name)
		}
	}
	if slices.Sort(names); names == nil {
		t.Fatalf("%s has a licence that this test does not know; read it, and check that it goes with the GPL", folder)
	}
	return strings.Join(names, " and ")
}

func TestThirdPartyListsEveryModule(t *testing.T) {
	const file, header = "../THIRD_PARTY.md", "| Module | Licence |\n|---|---|\n"
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	prose, listed, _ := strings.Cut(string(text), header)
	modules := linkedModules(t)
	var table strings.Builder
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		licence := licenceOf(t, modules[module])
		fmt.Fprintf(&table, "| `%s` | %s |\n", module, licence)
		if strings.Contains(licence, "PL-") && !strings.Contains(prose, "`"+module+"`") {
			t.Errorf("%s is under %s, which the text above the table must explain", module, licence)
		}
	}
	if *update {
		if err := os.WriteFile(file, []byte(prose+header+table.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if listed != table.String() {
		t.Errorf("THIRD_PARTY.md is out of date; run \"go test ./deploy -update\" to make its table:\n%s", &table)
	}
}
