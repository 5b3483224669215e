package arrowbuf

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// arrow-go makes the arrays inside a map twice, once as its entries and once as its keys and items. So each map
// doubles the time and the memory that the fields inside it take, and 29 maps take more than a machine has.
const (
	// freeCopies is how often a field may be made without counting, which is enough for four maps.
	freeCopies = 1 << 4
	// maxCopies bounds the arrays of all the deeper fields of a schema together.
	maxCopies = 1 << 19
	// maxMapDepth is how many maps inside one another maxCopies has room for.
	maxMapDepth = 16
)

// CheckMaps refuses a schema whose maps are nested too deeply for arrow-go to make its arrays.
func CheckMaps(schema *arrow.Schema) error {
	left := copyBudget(maxCopies)
	for i := range schema.NumFields() {
		f := schema.Field(i)
		if !left.spend(f.Type, 1) {
			return errs.New(errs.Invalid,
				"column %q nests maps deeper than the limit, which is %d, or less if many fields lie inside them",
				f.Name, maxMapDepth)
		}
	}
	return nil
}

// copyBudget is how many more arrays may be made.
type copyBudget int

// spend counts the arrays of a type that is made so many times, and reports whether there is room for them.
func (left *copyBudget) spend(dt arrow.DataType, copies int) bool {
	if copies > freeCopies {
		*left -= copyBudget(copies)
	}
	if *left < 0 {
		return false
	}
	var children []arrow.Field
	switch dt := Storage(dt).(type) {
	case *arrow.DictionaryType:
		return left.spend(dt.ValueType, copies)
	case *arrow.MapType:
		return left.spend(dt.Elem(), 2*copies)
	case arrow.NestedType:
		children = dt.Fields()
	}
	for _, child := range children {
		if !left.spend(child.Type, copies) {
			return false
		}
	}
	return true
}
