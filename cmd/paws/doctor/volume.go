package doctor

import (
	"context"
	"fmt"
	"strings"

	"paws/cmd/paws/app"
	"paws/internal/config"
)

func checkStorage(ctx context.Context, cfg *config.Config) []Finding {
	findings := []Finding{checkDatabase(ctx, cfg), checkDisk(cfg.DataDir)}
	if cfg.DatabaseURL != "" && findings[0].Level == OK { // asking the nodes would upgrade an older database
		findings = append(findings, checkVolume(ctx, cfg))
	}
	return findings
}

// checkVolume goes by what the running nodes can see, since a file system's type proves nothing.
func checkVolume(ctx context.Context, cfg *config.Config) Finding {
	const check = "shared volume"
	views, err := app.ProbeVolumes(ctx, cfg)
	if err != nil {
		return Finding{check, Fail, "cannot ask the nodes: " + err.Error(), "Run paws as the user who owns the data folder, and check database_url."}
	}
	if len(views) == 0 {
		return Finding{check, Warn, "no node is running, so it is unchecked", `Start every node, and run "paws doctor" again.`}
	}
	var apart []string
	for _, view := range views {
		if len(view.Unshared) > 0 {
			apart = append(apart, fmt.Sprintf("%s has its own %s", view.Node, strings.Join(view.Unshared, ", ")))
		}
	}
	if len(apart) > 0 {
		return Finding{check, Fail, strings.Join(apart, "; "), "Mount one volume as data_dir on every node, or chats will miss their files and sign-ins."}
	}
	return Finding{Check: check, Level: OK, Detail: fmt.Sprintf("every running node (%d) sees these workspaces, media and sign-ins", len(views))}
}
