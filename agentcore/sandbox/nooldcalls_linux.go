//go:build !amd64 && !arm

package sandbox

func oldModeCalls() [][2]uint32 { return nil }
