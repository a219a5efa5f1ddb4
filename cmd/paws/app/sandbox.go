package app

// sandboxParts is what the App keeps for the sandbox.
type sandboxParts struct{}

func (a *App) addSandbox() error { return nil }
