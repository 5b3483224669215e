//go:build !unix

package main

import "os"

// hasRoom cannot tell on this system, so a slow write counts as one that has stalled.
func hasRoom(*os.File) bool { return false }
