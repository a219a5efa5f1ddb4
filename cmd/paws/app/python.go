package app

func (a *App) addPython() error { return nil }
