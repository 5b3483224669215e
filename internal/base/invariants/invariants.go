// Package invariants holds the checks that the build tag of the same name turns on. They are too slow for a release.
//
// Under the tag, memory that is not cleared is poisoned when it is handed out and when it is given back, a record that
// is marked as valid is validated again, and vectors verify their own structure.
package invariants

import "math/rand/v2"

// Poison overwrites memory whose contents nobody may rely on. Without the tag it does nothing.
//
// The byte changes from call to call, so output that depends on it differs between two runs. Its top bit is set, so
// that it makes a negative length or offset, and text that is not ASCII.
func Poison(b []byte) {
	if !Enabled || len(b) == 0 {
		return
	}
	b[0] = byte(rand.Uint32()) | 0x80
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}
