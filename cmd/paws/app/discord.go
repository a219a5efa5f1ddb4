package app

import "paws/bridges"

func (a *App) discordBridge() bridges.Bridge { return nil }
