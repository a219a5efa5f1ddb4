package app

func (a *App) addDashboard() error { return nil }
