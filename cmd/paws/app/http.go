package app

// httpParts is what the App keeps for the HTTP port.
type httpParts struct{}

func (a *App) addHTTP() error { return nil }
