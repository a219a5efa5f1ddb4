// Package deploy holds the files that run paws as a service. Each works as it stands, and
// "paws service install" fills in the same files for another path or account.
package deploy

import _ "embed" // for the files

// Unit is the systemd unit of the Debian package.
//
//go:embed paws.service
var Unit string

// Plist is the launchd job.
//
//go:embed paws.plist
var Plist string

// AppArmor is the profile that lets the sandbox make user namespaces.
//
//go:embed paws.apparmor
var AppArmor string
