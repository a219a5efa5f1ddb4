package app

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"paws/agentcore"
	"paws/internal/config"
	"paws/internal/database"
)

const (
	probeTopic, probePrefix = "probe", ".probe-"
	probePatience           = 2 * time.Second
	maxProbes, maxNodes     = 8, 1024
)

// sharedFolders are those that every node must see, in the data folder. The empty one is
// the data folder itself, which has the sign-ins.
func sharedFolders() []string { return []string{"workspaces", "media", ""} }

// NodeView is what one running node can see of the files that ProbeVolumes made.
type NodeView struct {
	Node string `json:"node"`
	// Unshared are the node's folders that are not the same as ours.
	Unshared []string `json:"unshared"`
}

// ProbeVolumes puts a file in each folder that nodes must share, and asks every running node whether it sees them.
func ProbeVolumes(ctx context.Context, cfg *config.Config) (views []NodeView, err error) {
	a := &App{cfg: cfg, secrets: new(agentcore.Secrets)}
	db, err := a.openDatabase(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	name := rand.Text()
	for _, folder := range sharedFolders() {
		path := filepath.Join(a.path(folder), probePrefix+name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			return nil, err
		}
		defer func() { _ = os.Remove(path) }()
	}
	answers := db.Signals(probeTopic+" "+name, maxNodes)
	if err := publish(ctx, db, probeTopic, name); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	each(waiting, answers, func(answer string) {
		var view NodeView
		if json.Unmarshal([]byte(answer), &view) == nil {
			views = append(views, view)
		}
	})
	return views, ctx.Err()
}

func (a *App) answerProbe(ctx context.Context, name string) {
	host, _ := os.Hostname() // the process id still says something
	view := NodeView{Node: fmt.Sprintf("%s (process %d)", host, os.Getpid())}
	for _, folder := range sharedFolders() {
		if _, err := os.Lstat(filepath.Join(a.path(folder), probePrefix+filepath.Base(name))); err != nil {
			view.Unshared = append(view.Unshared, a.path(folder))
		}
	}
	answer, err := json.Marshal(view)
	if err == nil {
		err = publish(ctx, a.db, probeTopic+" "+name, string(answer))
	}
	if err != nil && ctx.Err() == nil {
		a.log.Warn("cannot answer paws doctor", "error", err)
	}
}

func publish(ctx context.Context, db *database.DB, topic, payload string) error {
	return db.Write(ctx, func(tx *database.Tx) error {
		tx.Publish(topic, payload)
		return nil
	})
}
