//go:build !crashpoints

package app

// loginOrigin is empty in a release, where nothing can point a sign-in at another host.
func loginOrigin() string { return "" }
