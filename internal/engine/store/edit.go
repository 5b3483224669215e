package store

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
)

// logLine is one line of a log. One of its fields is set.
type logLine struct {
	Put  *objectRecord `json:"put,omitempty"`
	Edit *editRecord   `json:"edit,omitempty"`
}

// editRecord says how a table's rows have changed.
type editRecord struct {
	Schema     string         `json:"schema"`
	Name       string         `json:"name"`
	Epoch      uint64         `json:"epoch,string"`
	Splices    []spliceRecord `json:"splices,omitempty"`
	Categories [][]string     `json:"categories,omitempty"` // those that each Categorical has gained, depth first
}

// spliceRecord replaces a run of a table's files. At counts in the list as the splices before have left it.
type spliceRecord struct {
	At     int          `json:"at"`
	Remove int          `json:"remove"`
	Files  []fileRecord `json:"files,omitempty"`
}

// change is what one commit does to one object. Either entry may be nil.
type change struct {
	before, after  *catalog.Entry
	splices        []spliceRecord
	added, removed []*file
}

// newChange finds the files that two versions of an object differ in.
func newChange(before, after *catalog.Entry) change {
	c := change{before: before, after: after}
	var old, next []catalog.Segment
	if before != nil {
		old = before.Segments
	}
	if after != nil {
		next = after.Segments
	}
	for at := 0; len(old) > 0 || len(next) > 0; {
		if len(old) > 0 && len(next) > 0 && old[0] == next[0] {
			old, next = old[1:], next[1:]
			at++
			continue
		}
		gone, come := untilShared(old, next)
		splice := spliceRecord{At: at, Remove: gone}
		for _, f := range filesOf(next[:come]) {
			splice.Files = append(splice.Files, f.fileRecord)
			c.added = append(c.added, f)
		}
		c.splices = append(c.splices, splice)
		c.removed = append(c.removed, filesOf(old[:gone])...)
		old, next = old[gone:], next[come:]
		at += come
	}
	return c
}

// untilShared returns the positions of the nearest segment that two lists share, or else their lengths. It looks no
// further than that segment.
func untilShared(a, b []catalog.Segment) (inA, inB int) {
	if len(a) == 0 || len(b) == 0 {
		return len(a), len(b)
	}
	seen := map[catalog.Segment]int{} // a list has no segment twice, so one that was seen is from the other list
	for i := range max(len(a), len(b)) {
		if i < len(a) {
			if other, ok := seen[a[i]]; ok {
				return i, other
			}
			seen[a[i]] = i
		}
		if i < len(b) {
			if other, ok := seen[b[i]]; ok {
				return other, i
			}
			seen[b[i]] = i
		}
	}
	return len(a), len(b)
}

// line returns a change that is not a drop as a line of a log: an edit, or else the whole object.
func (c change) line() (line, error) {
	if edit := c.asEdit(); edit != nil {
		text, err := json.Marshal(logLine{Edit: edit})
		return line{object: c.after.Key(), text: append(text, '\n'), isEdit: true}, err
	}
	object, err := encodeEntry(c.after)
	return putLine(c.after.Key(), object), err
}

// asEdit returns nil unless the change is to a table's rows, and at most adds categories.
func (c change) asEdit() *editRecord {
	old, next := c.before, c.after
	if old == nil || old.ID != next.ID { // any change of a definition gives another ID
		return nil
	}
	edit := &editRecord{Schema: next.Schema, Name: next.Name, Epoch: next.Epoch, Splices: c.splices}
	if len(old.Fields) > 0 && len(next.Fields) > 0 && &old.Fields[0] == &next.Fields[0] {
		return edit
	}
	if !sameButForCategories(old.Fields, next.Fields) {
		return nil
	}
	gained, ok := catalog.GainedCategories(old.Fields, next.Fields)
	if !ok {
		return nil
	}
	for _, list := range catalog.CategoryLists(gained) {
		edit.Categories = append(edit.Categories, appendTexts([]string{}, list.Values()))
	}
	return edit
}

// sameButForCategories reports whether two sets of columns are stored alike, apart from the lists of Categoricals.
func sameButForCategories(a, b []column.Field) bool {
	encodedA, errA := encodeFields(column.WithoutUnusedCategories(a))
	encodedB, errB := encodeFields(column.WithoutUnusedCategories(b))
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}

func appendTexts(texts []string, v *column.Vector) []string {
	texts = slices.Grow(texts, v.Len)
	for i := range v.Len {
		texts = append(texts, v.Text(i))
	}
	return texts
}
