package app

func (a *App) addData() error { return nil }
