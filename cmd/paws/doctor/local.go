package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"paws/agentcore/sandbox"
	"paws/bridges"
	"paws/cmd/paws/app"
	"paws/internal/config"
)

func checkConfig(ctx context.Context, s Subject) []Finding {
	if _, err := os.Stat(s.Path); errors.Is(err, fs.ErrNotExist) {
		return []Finding{{"config", Fail, "there is no " + s.Path, `Run "paws setup".`}}
	}
	err := s.Mistake
	if err == nil {
		err = app.Check(ctx, s.Config)
	}
	if err != nil {
		var findings []Finding
		for problem := range strings.SplitSeq(err.Error(), "\n") {
			findings = append(findings, Finding{"config", Fail, problem, "Correct that in the file; docs/configuration.md describes every key."})
		}
		return findings
	}
	findings, b := []Finding{{Check: "config", Level: OK, Detail: s.Path}}, s.Config.Bridges
	if len(s.Config.Owners) == 0 && (b.Slack != nil || b.Discord != nil || b.WhatsApp != nil) {
		findings = append(findings, Finding{"owners", Warn, "there is no owner, so nobody is told of a fault", `Run "paws setup", and send its code to the bot.`})
	}
	return findings
}

// checkModes looks at what holds secrets. What lies in the data folder matters only if that is open.
func checkModes(configPath, dataDir string) (findings []Finding) {
	for _, path := range []string{configPath, filepath.Join(filepath.Dir(configPath), ".env"), dataDir} {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			findings = append(findings, Finding{"files", Fail, err.Error(), "Run paws as the user who owns it."})
			continue
		}
		mode, quoted := info.Mode().Perm(), "'"+strings.ReplaceAll(path, "'", `'\''`)+"'"
		switch {
		case path == dataDir && (!info.IsDir() || unix.Access(path, unix.R_OK|unix.W_OK|unix.X_OK) != nil):
			findings = append(findings, Finding{"files", Fail, path + " is not a folder that this user can write to", "Run paws as the user who owns it, or change data_dir."})
		case path == dataDir && mode&0o077 != 0:
			findings = append(findings, Finding{"files", Fail, fmt.Sprintf("other users can look into %s (mode %04o)", path, mode), "chmod 700 " + quoted})
		case mode&0o022 != 0:
			findings = append(findings, Finding{"files", Fail, fmt.Sprintf("other users can change %s (mode %04o)", path, mode), "chmod 600 " + quoted})
		case mode&0o004 != 0:
			findings = append(findings, Finding{"files", Warn, fmt.Sprintf("other users can read %s and any keys in it (mode %04o)", path, mode), "chmod 600 " + quoted})
		}
	}
	if findings == nil {
		return []Finding{{Check: "files", Level: OK, Detail: "nothing is open to other users"}}
	}
	return findings
}

func checkDisk(dataDir string) Finding {
	var disk unix.Statfs_t
	err := unix.Statfs(dataDir, &disk)
	for dir := dataDir; errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		err = unix.Statfs(dir, &disk)
	}
	if err != nil {
		return Finding{"disk", Warn, "cannot tell the free space: " + err.Error(), "Check data_dir."}
	}
	return judgeDisk(disk.Bavail*uint64(disk.Bsize), dataDir)
}

func judgeDisk(free uint64, dataDir string) Finding {
	f := Finding{"disk", Warn, humanize.IBytes(free) + " free for " + dataDir, "Free some space; on a full disk paws cannot take messages."}
	if free >= 1<<30 {
		f.Level, f.Fix = OK, ""
	} else if free < 64<<20 {
		f.Level = Fail
	}
	return f
}

func checkSandbox(cfg *config.Config) Finding {
	const fix = "docs/security.md says how to get a stronger tier on this system."
	switch tier, enforced, err := app.ProbeSandbox(cfg); {
	case err != nil:
		return Finding{"sandbox", Warn, "the terminal tool is off: " + err.Error(), fix}
	case tier == sandbox.Off:
		return Finding{"sandbox", Warn, enforced, "Remove sandbox.mode from the config."}
	case tier == sandbox.Landlock:
		return Finding{"sandbox", Warn, enforced, fix}
	default:
		return Finding{Check: "sandbox", Level: OK, Detail: enforced}
	}
}

func checkService(s app.Status, err error) []Finding {
	if err != nil {
		return []Finding{{"service", Fail, "paws runs, but does not answer: " + err.Error(), "Restart it, or run this as the user that it runs as."}}
	}
	if !s.Serving {
		return []Finding{{"service", Warn, "not running, so no platform is answered", `Start "paws serve".`}}
	}
	findings := []Finding{{Check: "service", Level: OK, Detail: fmt.Sprint("running as process ", s.PID)}}
	if s.Paused {
		findings = append(findings, Finding{"service", Warn, "an owner has paused it", "Send /resume."})
	}
	if s.Reload.Error != "" {
		findings = append(findings, Finding{"service", Warn, "the last reload failed: " + s.Reload.Error, `Correct that, and run "paws reload".`})
	}
	for _, b := range s.Bridges {
		if b.State == bridges.Broken {
			findings = append(findings, Finding{"service", Fail, b.Platform + " is down: " + b.Detail, `Do that, and run "paws reload".`})
		} else if b.State != bridges.Connected {
			findings = append(findings, Finding{"service", Warn, strings.TrimSpace(b.Platform + " is not connected yet. " + b.Detail), "If that lasts, check the network."})
		}
		if n := b.Intake.SetAside + b.Outbox.SetAside; n > 0 {
			findings = append(findings, Finding{"service", Warn, fmt.Sprintf("%s has %d set aside", b.Platform, n), `"paws queue" lists them, and retries or drops them.`})
		}
	}
	return findings
}
