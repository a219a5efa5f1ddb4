package config

// MCP is the section mcp.
type MCP struct{}
