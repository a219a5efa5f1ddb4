// Command generate writes table.txt and LICENSE from a release of the npm package
// @pydantic/genai-prices. Its arguments are the version and its date. It needs Node.
package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"paws/accounting/prices"
)

const source = "@pydantic/genai-prices"

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate VERSION DATE")
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func generate(version, date string) error {
	dir, err := os.MkdirTemp("", "prices")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var data []byte
	for _, args := range [][]string{
		{"npm", "install", "--ignore-scripts", "--no-audit", "--prefix", ".", source + "@" + version},
		{"node", "-e", `require("` + source + `").waitForUpdate().then(data => console.log(JSON.stringify(data)))`},
	} {
		cmd := exec.CommandContext(context.Background(), args[0], args[1:]...) //nolint:gosec // the developer's own arguments
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		if data, err = cmd.Output(); err != nil {
			return err
		}
	}
	table, _, err := prices.Reduce(bytes.NewReader(data), date)
	if err != nil {
		return err
	}
	licence, err := os.ReadFile(filepath.Join(dir, "node_modules", source, "LICENSE")) //nolint:gosec // our own folder
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile("table.txt", []byte(table), 0o600), os.WriteFile("LICENSE", licence, 0o600)) //nolint:gosec // fixed names
}
