// Package parquetprivate is the route to the parts of parquetio that only this module may use.
//
// A public type of parquetio embeds one of the types here, as an unexported field. Their methods are unexported too,
// so that other programs see nothing of them, and only the functions of this package reach what they hold.
package parquetprivate

import "github.com/apache/arrow-go/v18/arrow"

// FileHooks is embedded in parquetio.File.
type FileHooks struct {
	categories func(leaf int) (arrow.ArrayData, error)
	leaves     func() ([]Leaf, []int64)
	inspector  Inspector
}

// NewFileHooks is for parquetio, which supplies what lies behind [Categories], [Leaves] and [Inspect].
func NewFileHooks(
	categories func(leaf int) (arrow.ArrayData, error), leaves func() ([]Leaf, []int64), inspector Inspector,
) FileHooks {
	return FileHooks{categories: categories, leaves: leaves, inspector: inspector}
}

func (h *FileHooks) fileHooks() *FileHooks { return h }

// File is a *parquetio.File.
type File interface{ fileHooks() *FileHooks }

// Categories returns the values of a leaf that the schema calls a dictionary, used or not, in their order. Leaves
// count depth first in the Arrow schema. It reads the first dictionary page. For an ordered leaf it reads them all,
// and returns nil unless they are the same and hold every value.
func Categories(f File, leaf int) (arrow.ArrayData, error) { return f.fileHooks().categories(leaf) }

// Leaf is what a footer of our own says of one Parquet column, over all row groups.
type Leaf struct {
	Path                       []string
	FieldID                    int // -1 if it has none
	Repeated                   bool
	Values, Nulls, NaNs, Bytes int64
	Bounds                     arrow.Array // a lower and an upper one, or nil
}

// Leaves describes the columns of a file that we wrote, and says where each row group starts. It reads nothing.
func Leaves(f File) (leaves []Leaf, rowGroupOffsets []int64) { return f.fileHooks().leaves() }

// FilterSettings is embedded in parquetio.RowFilter.
type FilterSettings struct {
	discarded []int
}

func (s *FilterSettings) filterSettings() *FilterSettings { return s }

// RowFilter is a *parquetio.RowFilter.
type RowFilter interface{ filterSettings() *FilterSettings }

// Discard says that only the filter needs the column at this position of the output.
// The reader then gives that column the null type, and saves copying the rows that the filter keeps.
func Discard(f RowFilter, column int) {
	settings := f.filterSettings()
	settings.discarded = append(settings.discarded, column)
}

// Discarded returns the positions that were given to [Discard].
func Discarded(f RowFilter) []int { return f.filterSettings().discarded }
