package config

// Discord is the section bridges.discord.
type Discord struct {
	Allow IDs `yaml:"allow"`
	// AllowRoles lists the server roles whose holders are members.
	AllowRoles IDs `yaml:"allow_roles"`
}
