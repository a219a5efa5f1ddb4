package servicetest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// PostgresPassword is that of every Postgres.
const PostgresPassword = "pg-Secret-5e1d09"

// Postgres is a PostgreSQL server with its default durability.
type Postgres struct {
	URL string

	t         testing.TB
	bin, dir  string
	port      int
	owner     *syscall.Credential // nil unless the test runs as root, which PostgreSQL refuses to
	isRunning bool
}

// StartPostgres runs a server from the programs in the folder that PAWS_POSTGRES names.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{t: t, bin: Setting(t, "PAWS_POSTGRES")}
	if err := p.prepare(); err != nil {
		t.Fatal(err)
	}
	p.URL = fmt.Sprintf("postgres://paws:%s@127.0.0.1:%d/postgres?sslmode=disable", PostgresPassword, p.port)
	p.run("initdb", "--pgdata=data", "--username=paws", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	t.Cleanup(func() {
		if p.isRunning {
			p.Crash()
		}
	})
	p.Start()
	return p
}

func (p *Postgres) prepare() (err error) {
	if p.dir, err = os.MkdirTemp("", "paws-postgres-"); err != nil { // t.TempDir is closed to other users
		return err
	}
	p.t.Cleanup(func() { _ = os.RemoveAll(p.dir) })
	p.port = int(netip.MustParseAddrPort(FreeAddress(p.t)).Port())
	password := filepath.Join(p.dir, "password")
	if err := os.WriteFile(password, []byte(PostgresPassword), 0o600); err != nil || os.Getuid() != 0 {
		return err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	id, err := strconv.ParseUint(nobody.Uid, 10, 31)
	p.owner = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	return errors.Join(err, os.Chown(p.dir, int(id), -1), os.Chown(password, int(id), -1))
}

// Start starts a server that is down, and waits until it takes connections.
func (p *Postgres) Start() {
	p.t.Helper()
	p.run("pg_ctl", "start", "--wait", "--timeout=180", "--pgdata=data", "--log=log",
		fmt.Sprintf("--options=-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories=", p.port))
	p.isRunning = true
}

// Stop shuts the server down in good order.
func (p *Postgres) Stop() { p.t.Helper(); p.stop("fast") }

// Crash ends the server at once, so that its next start has to recover.
func (p *Postgres) Crash() { p.t.Helper(); p.stop("immediate") }

func (p *Postgres) stop(mode string) {
	p.t.Helper()
	p.run("pg_ctl", "stop", "--wait", "--timeout=180", "--pgdata=data", "--mode="+mode)
	p.isRunning = false
}

func (p *Postgres) run(program string, args ...string) {
	p.t.Helper()
	cmd := exec.CommandContext(context.WithoutCancel(p.t.Context()), filepath.Join(p.bin, program), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	if output, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log")) // if there is one
		p.t.Fatalf("%s: %v\n%s%s", program, err, output, log[max(0, len(log)-2000):])
	}
}
