package app

func (a *App) addBrowser() error { return nil }
