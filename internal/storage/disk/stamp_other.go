//go:build !linux

package disk

// stamper gives no stamps on this system, so each job reads its whole dataset's directory.
type stamper struct{}

func openStamper(string) stamper { return stamper{} }
func (stamper) works() bool      { return false }
func (stamper) of(string) stamp  { return stamp{} }
func (stamper) close()           {}
