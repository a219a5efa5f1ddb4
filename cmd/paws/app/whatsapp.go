package app

import "paws/bridges"

// whatsAppParts is what the App keeps for WhatsApp.
type whatsAppParts struct{}

func (a *App) whatsAppBridge() bridges.Bridge { return nil }

func (a *App) addWhatsApp() error { return nil }
