package app

func (a *App) addSkills() error { return nil }
