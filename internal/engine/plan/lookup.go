package plan

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// MaxLookupKeys is the most keys that one scan looks up.
const MaxLookupKeys = 64 << 10

// KeyValues says that each wanted row equals one row of Values in some top-level fields. A null equals nothing.
type KeyValues struct {
	Fields []int
	Values []*column.Vector // one for each field, all of one length
}

// Len counts the rows of values.
func (k KeyValues) Len() int { return k.Values[0].Len }

// Indexed is a source that can find rows by their values.
type Indexed interface {
	// ScanKeys is Scan, but may leave out the rows that any of wanted rules out. It also returns the number of indexes
	// that it has searched.
	ScanKeys(ctx context.Context, req source.Request, wanted []KeyValues) (source.Scan, int, error)
}
