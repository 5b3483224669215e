package bridge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
)

// factsOf returns what the engine knows of a source's rows. Of any other source nothing is known.
func factsOf(src array.RecordReader) column.Facts {
	if reader, ok := src.(*column.StreamReader); ok {
		return reader.Stream.Facts()
	}
	return column.Facts{}
}

// withCopiedKeys gives a single file the keys of the file that it is a whole copy of.
func withCopiedKeys(schema *arrow.Schema, copied arrow.Metadata) *arrow.Schema {
	if copied.Len() == 0 {
		return schema
	}
	keys := notes.OfWholeCopy(copied)
	delete(keys, hive.MetadataKey)
	return notes.ForFile(notes.Split(schema), keys)
}

// orderInFiles returns as much of the source's order as holds for the stored values of each file.
func (s *shape) orderInFiles() (keys []parquetprivate.SortKey) {
	for _, c := range s.order {
		field := s.fields[c.Position]
		if slices.Contains(s.keys, c.Position) { // it has one value in a file
			continue
		}
		if !sortsAsStored(field.Type) {
			break
		}
		keys = append(keys, parquetprivate.SortKey{Column: field.Name, Desc: c.Desc, NullsFirst: c.NullsFirst})
	}
	return keys
}

// sortsAsStored reports whether SQL's order of a type is that of its stored values. An ENUM is stored as text, but
// sorts by its list.
func sortsAsStored(t *column.Type) bool {
	if t.Extension != nil {
		return t.Extension.Name == "arrow.uuid"
	}
	return t.Kind != column.Enum
}
