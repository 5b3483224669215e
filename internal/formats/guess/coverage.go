package guess

import "sync/atomic"

// SampleChunks is how many chunks of a file a guess is made from.
const SampleChunks = 8

// Coverage tells whether a scan has examined every chunk of its file. A scan may stop early, as for a LIMIT, and its
// last chunks may then be handed out but never read. A nil Coverage counts nothing, and is never whole.
type Coverage struct {
	waiting atomic.Int64 // the chunks that are handed out and not examined
	ended   atomic.Bool
}

// HandedOut counts a chunk that a worker is to examine.
func (c *Coverage) HandedOut() {
	if c != nil {
		c.waiting.Add(1)
	}
}

// Examined counts a chunk whose evidence has been taken in.
func (c *Coverage) Examined() {
	if c != nil {
		c.waiting.Add(-1)
	}
}

// Ended notes that the file has no more chunks.
func (c *Coverage) Ended() {
	if c != nil {
		c.ended.Store(true)
	}
}

// IsWhole reports whether all of the file has been examined.
func (c *Coverage) IsWhole() bool { return c != nil && c.ended.Load() && c.waiting.Load() == 0 }
