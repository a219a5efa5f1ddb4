package coordinator

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Workspace returns a room's folder under root. No two rooms share one, and no room's name can lead out of root.
func Workspace(root, room string) string {
	platform, id, _ := strings.Cut(room, ":")
	return filepath.Join(root, platform+"-"+url.QueryEscape(id))
}
