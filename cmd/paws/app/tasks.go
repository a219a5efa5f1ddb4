package app

func (a *App) addTasks() error { return nil }
