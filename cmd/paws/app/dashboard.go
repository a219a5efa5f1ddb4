package app

import "paws/cmd/paws/server/dashboard"

func (a *App) addDashboard() error {
	if a.port != nil {
		dashboard.Mount(a.port, dashboard.Options{Coordinator: a.coordinator, Tasks: a.tasks, Operator: taskOperator(), Zone: a.cfg.Timezone.Location})
	}
	return nil
}
