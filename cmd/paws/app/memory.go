package app

func (a *App) addMemory() error { return nil }
