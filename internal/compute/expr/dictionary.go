package expr

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// maxValuesPerRow is how many values of a dictionary are worth computing for each row that has used it.
const maxValuesPerRow = 2

// maxKeptBytes is the size past which a dictionary of few values is computed anew for each batch. Each worker has its
// own caches, which would keep such a dictionary alive long after its reader has stopped counting it.
const maxKeptBytes = 2 << 20

// dictionaryCache holds a call's result for each value of a dictionary, across the batches that share it.
type dictionaryCache struct {
	key    []*column.Vector // the dictionary, and the constants beside it
	rows   int              // seen with this dictionary
	failed bool
	result *column.Vector
}

// eval returns nil while the rows seen are too few to pay for the whole dictionary, if the results are too
// large to keep, and if one of its values raises an error: no row may use that value.
func (c *dictionaryCache) eval(m *function.Meter, e *Call, args []*column.Vector, at int) *column.Vector {
	v := args[at]
	if !c.holds(args) {
		*c = dictionaryCache{}
		for _, arg := range args {
			c.key = append(c.key, arg.Base)
		}
	}
	if v.Base.Len <= v.Len && v.Base.Size() > maxKeptBytes {
		defer func() { *c = dictionaryCache{} }()
	}
	c.rows += v.Len
	worthwhile := v.Base.Len > 0 && v.Base.Len <= maxValuesPerRow*c.rows
	if c.failed || !worthwhile {
		return nil
	}
	if c.result == nil {
		args = resized(args, v.Base.Len)
		args[at] = v.Base.As(v.Type)
		var result *column.Vector
		err := m.Inner(v.Base.Len > 1, func(m *function.Meter) (err error) {
			result, err = e.Fn.Call(m, args, v.Base.Len)
			return err
		})
		if err != nil {
			c.failed = true
			return nil
		}
		c.result = result
		if result.Type.IsBytes() {
			c.result = result.Plain()
		}
	}
	if c.result.Type.IsBytes() && c.result.Valid == nil {
		return column.NewDict(c.result.Type, v.Codes(), c.result, v.Valid)
	}
	return m.Take(c.result, v.Codes()).Masked(v.Valid)
}

// holds reports whether the cache was made for the same dictionary and the same constants.
func (c *dictionaryCache) holds(args []*column.Vector) bool {
	if c.key == nil {
		return false
	}
	for i, arg := range args {
		if arg.Base == c.key[i] {
			continue
		}
		if arg.Layout != column.Const || !sameConstant(arg.Base, c.key[i]) {
			return false
		}
	}
	return true
}
