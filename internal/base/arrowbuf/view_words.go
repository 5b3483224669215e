package arrowbuf

import "unsafe"

// words returns the view as two little-endian words. With encoding/binary, a function that reads both a word and
// the length inside it is compiled to load single bytes, which makes checking views half as fast.
func (w *View) words() *[2]uint64 { return (*[2]uint64)(unsafe.Pointer(w)) }
