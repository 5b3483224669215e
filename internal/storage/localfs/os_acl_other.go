//go:build unix && !linux

package localfs

import "os"

// Elsewhere Go has no call for ACLs without cgo, so a new file has the one that its directory hands down.
const accessACL, defaultACL = "access", "default"

func readACL(_, _ string) (string, error)    { return "", nil }
func writeACL(_ *os.File, _, _ string) error { return nil }
