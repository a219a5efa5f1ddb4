package config

// WhatsApp is the section bridges.whatsapp.
type WhatsApp struct {
	Allow IDs `yaml:"allow"`
}
