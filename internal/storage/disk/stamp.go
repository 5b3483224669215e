package disk

// stamp tells one state of a file or a directory from every later one. The kernel sets the time of change whenever
// the content, the names inside, the owner, the mode or the ACL change, and no program can set it back.
// The zero value says that nothing is known.
type stamp struct {
	device, inode uint64
	changed       int64 // in nanoseconds
}

// vouchesFor reports whether what was read after an earlier stamp still holds.
func (s stamp) vouchesFor(earlier stamp) bool { return s != stamp{} && s == earlier }

// trustedUnder returns the stamp if every later change must alter it, and otherwise the zero value.
//
// A file system's clock moves in ticks, and a second change within one tick leaves the time as it is. So, as in git's
// index, a time counts only if it is earlier than one that the same clock has already given. That is the time of the
// dataset's top, in which the job has just made its lock.
func (s stamp) trustedUnder(top stamp) stamp {
	if s.device != top.device || s.changed >= top.changed {
		return stamp{}
	}
	return s
}
