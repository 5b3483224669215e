package catalog

import "context"

// saveAll returns some segments of a table as they are on disk, where there is one.
func (t *Txn) saveAll(ctx context.Context, table *Entry, segments []Segment, threads int) (out []Segment, err error) {
	out = make([]Segment, 0, len(segments))
	for len(segments) > 0 {
		if _, inMemory := segments[0].(*resident); !inMemory || t.catalog.disk == nil {
			out = append(out, segments[0])
			segments = segments[1:]
			continue
		}
		unsaved, h := segments[:1], history{}
		if run := t.catalog.full.nextEditedRun(segments); run.segments == nil { // these rows were appended
			segments = segments[1:]
		} else {
			segments = segments[len(run.segments):]
			unsaved, h, err = run.forDisk(ctx, table, t.catalog.full)
			if err != nil {
				return nil, err
			}
		}
		for _, s := range unsaved {
			saved, err := t.save(ctx, table, s, threads)
			if err != nil {
				return nil, err
			}
			saved.hints().history = h
			out = append(out, saved)
		}
	}
	return out, nil
}

// save puts a segment on disk, where there is one.
func (t *Txn) save(ctx context.Context, table *Entry, s Segment, threads int) (Segment, error) {
	if t.catalog.disk == nil {
		return s, nil
	}
	saved, release, err := t.catalog.disk.Save(ctx, table.Fields, s, threads)
	if err != nil {
		return nil, err
	}
	t.hold(release)
	saved.hints().inheritRanges(s.hints(), nil)
	shareIndexes(s.hints().shares(), []Segment{saved})
	return saved, nil
}
