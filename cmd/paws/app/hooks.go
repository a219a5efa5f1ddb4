package app

func (a *App) addHooks() error { return nil }
