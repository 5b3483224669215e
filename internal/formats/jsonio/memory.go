package jsonio

// These are the sizes by which a chunk claims memory, beside that of its text. A slice or a map that grows by copying
// counts about twice.
const (
	tokenBytes     = 2*20 + 8 // on the tape, and in the list of records or of a list's items
	keyBytes       = 256      // in the key table, and in the tables that are indexed by its numbers
	memberBytes    = 256
	badRecordBytes = 192
	slotBytes      = 4 + 16 // a row's token, and the widest value

	// claimStep is how many keys, members or bad records are claimed at once.
	claimStep = 256
)

// purpose names the work on a file in an error.
func (f *File) purpose() string { return "reading the records of " + f.name }

// claimAt claims the next few things of some bytes each, if count of them fill all that is claimed so far.
func (c *chunk) claimAt(count, bytes int) error {
	if count%claimStep != 0 {
		return nil
	}
	return c.share.Grow(claimStep * bytes)
}

// shrinkTo gives back what was claimed since the share had that size.
func (c *chunk) shrinkTo(size int) { _ = c.share.Resize(size) } // A claim can always shrink.
