package database

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

// Tx is a transaction in progress. It is valid only inside the function that it is given to.
type Tx struct {
	statements
	now        time.Time
	onCommit   []func()
	onRollback []func()
	local      *subscribers
	signals    []signal // for other processes
	// broken is set when the database may have undone the whole transaction, as on a full
	// disk. No statement runs after that, because each would commit by itself.
	broken error
}

// Now is the time of the transaction. Every stored time should come from here.
func (tx *Tx) Now() time.Time { return tx.now }

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.Count(query, args...)
	return err
}

// Count runs a statement and returns how many rows it changed.
func (tx *Tx) Count(query string, args ...any) (int64, error) {
	if tx.broken != nil {
		return 0, tx.broken
	}
	n, err := tx.count(query, args...)
	return n, tx.watch(err)
}

// Get implements Reader.
func (tx *Tx) Get(query string, args Args, dest ...any) (bool, error) {
	if tx.broken != nil {
		return false, tx.broken
	}
	found, err := tx.statements.Get(query, args, dest...)
	return found, tx.watch(err)
}

// Each implements Reader.
func (tx *Tx) Each(query string, args Args, row func(Scanner) error) error {
	if tx.broken != nil {
		return tx.broken
	}
	return tx.watch(tx.statements.Each(query, args, row))
}

func (tx *Tx) watch(err error) error {
	if errors.Is(err, ErrUnavailable) {
		tx.broken = err
	}
	return err
}

// OnCommit has f called once what was written so far is durable, before Write
// returns. It runs on the writer's goroutine, so it must not block or write.
func (tx *Tx) OnCommit(f func()) { tx.onCommit = append(tx.onCommit, f) }

// OnRollback is OnCommit for the case that what was written so far is undone.
func (tx *Tx) OnRollback(f func()) { tx.onRollback = append(tx.onRollback, f) }

// Try runs f and, if it fails, undoes f's changes alone and returns its error as
// failed. A non-nil err means that the transaction is lost, and must be returned at once.
func (tx *Tx) Try(f func(*Tx) error) (failed, err error) {
	commits, rollbacks := len(tx.onCommit), len(tx.onRollback)
	if err := tx.Exec(`SAVEPOINT try`); err != nil {
		return nil, err
	}
	if failed = tx.call(f); failed != nil {
		tx.undo(commits, rollbacks)
		if err := tx.Exec(`ROLLBACK TO SAVEPOINT try`); err != nil {
			tx.broken = err
			return failed, err
		}
	}
	return failed, tx.Exec(`RELEASE SAVEPOINT try`)
}

// call keeps a bug in one write from taking the writer, and so every chat, down.
func (tx *Tx) call(f func(*Tx) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	if err = f(tx); tx.broken != nil && !errors.Is(err, tx.broken) {
		return tx.broken
	}
	return err
}

// undo runs the rollback hooks past the given counts, newest first, and forgets both kinds.
func (tx *Tx) undo(commits, rollbacks int) {
	for _, f := range slices.Backward(tx.onRollback[rollbacks:]) {
		f()
	}
	tx.onCommit, tx.onRollback = tx.onCommit[:commits], tx.onRollback[:rollbacks]
}
