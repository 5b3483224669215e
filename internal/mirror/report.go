package mirror

// Status says what a sync did with a table.
type Status string

// The statuses.
const (
	Unchanged Status = "unchanged"
	Updated   Status = "updated" // Only the changed rows were transferred.
	Copied    Status = "copied"  // All rows were, and they replaced all of the old ones.
	Gone      Status = "gone"    // The source no longer has it, and its mirror stays as it is.
	Failed    Status = "failed"
)

// Outcome is what became of one table.
type Outcome struct {
	Name
	Path   string
	Status Status
	Reason string // why it was copied whole
	Err    error  // why it failed

	Added, Changed, Removed int64
	Rows                    int64 // that the mirror has now
	Verified                bool
}

// after returns the outcome of a table that one run has synced twice, since it had to take a new snapshot.
func (o Outcome) after(earlier Outcome) Outcome {
	switch {
	case earlier.Status != Updated && earlier.Status != Copied:
		return o
	case o.Status == Copied || o.Status == Updated && earlier.Status == Copied:
		o.Added = o.Rows
		o.Changed = 0
		o.Removed = earlier.Rows - earlier.Added + earlier.Removed
		o.Status = Copied
	default:
		o.Added += earlier.Added
		o.Changed += earlier.Changed
		o.Removed += earlier.Removed
	}
	if o.Status == Unchanged {
		o.Status = earlier.Status
	}
	if o.Reason == "" {
		o.Reason = earlier.Reason
	}
	return o
}

// Report is the result of a sync.
type Report struct {
	// Snapshot is the one that the tables were read under, as pg_current_snapshot spells it.
	Snapshot string
	// Tables are sorted by schema and name.
	Tables []Outcome
}
