package app

import (
	"context"
	"time"

	"paws/cmd/paws/control"
	"paws/coordinator"
	"paws/coordinator/memory"
)

// The control calls that look after the data.
const (
	TidyCall       = "tidy"        // to coordinator.Tidied
	ForgetPlanCall = "forget.plan" // from a ForgetRequest to a Subject
	ForgetCall     = "forget"      // from a ForgetRequest to a Forgotten
	ImportCall     = "import"      // from an ImportRequest to an Imported
)

func (a *App) addData() error {
	r := a.cfg.Retention
	retention := coordinator.Retention{
		Conversations: time.Duration(r.Conversations), IdleThreads: time.Duration(r.IdleThreads),
		SetAside: time.Duration(r.SetAside), Media: time.Duration(r.MediaAge()), Unindex: memory.EraseIndex,
	}
	a.jobs = append(a.jobs, func(ctx context.Context) { a.coordinator.Retain(ctx, retention) })
	control.Handle(a.control, TidyCall, func(ctx context.Context, _ struct{}) (coordinator.Tidied, error) {
		return a.coordinator.Expire(ctx, retention)
	})
	control.Handle(a.control, ForgetPlanCall, func(_ context.Context, r ForgetRequest) (Subject, error) { return a.subject(a.db, r) })
	control.Handle(a.control, ForgetCall, a.forget)
	control.Handle(a.control, ImportCall, a.importRecords)
	return nil
}
