package app

import "paws/coordinator"

// models says which profile does what.
func (a *App) models() (m coordinator.Models, err error) {
	roles := a.cfg.Roles
	m = coordinator.Models{Condenser: roles.Condenser, Vision: roles.Vision, Transcription: roles.Transcription, Rooms: map[string]string{}}
	for room, chat := range a.cfg.Chats {
		m.Rooms[room] = chat.Profile
	}
	if m.Profiles, err = a.profiles(); err != nil {
		return m, err
	}
	for _, p := range m.Profiles {
		if p.Name == roles.Transcription && p.Transcriber == nil {
			return m, a.cfg.Errorf("roles.transcription", "the provider %s cannot transcribe; use an OpenAI-compatible one", p.Provider)
		}
	}
	return m, nil
}
