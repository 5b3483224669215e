//go:build !invariants

package invariants

// Enabled says whether the build has the invariants tag.
const Enabled = false
