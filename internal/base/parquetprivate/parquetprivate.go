// Package parquetprivate is the route to the parts of parquetio that only this module may use.
//
// A public type of parquetio embeds one of the types here, as an unexported field. Their methods are unexported too,
// so that other programs see nothing of them, and only the functions of this package reach what they hold.
package parquetprivate

import "github.com/apache/arrow-go/v18/arrow"

// FileHooks is embedded in parquetio.File.
type FileHooks struct {
	categories func(leaf int) (arrow.ArrayData, error)
}

// NewFileHooks is for parquetio, which supplies the function behind [Categories].
func NewFileHooks(categories func(leaf int) (arrow.ArrayData, error)) FileHooks {
	return FileHooks{categories: categories}
}

func (h *FileHooks) fileHooks() *FileHooks { return h }

// File is a *parquetio.File.
type File interface{ fileHooks() *FileHooks }

// Categories returns the values of a leaf that the schema calls a dictionary, used or not, in their order. Leaves
// count depth first in the Arrow schema. It reads the first dictionary page. For an ordered leaf it reads them all,
// and returns nil unless they are the same and hold every value.
func Categories(f File, leaf int) (arrow.ArrayData, error) { return f.fileHooks().categories(leaf) }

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
