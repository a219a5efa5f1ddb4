package app

func (a *App) addReplay() error { return nil }
