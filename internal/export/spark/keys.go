package spark

import (
	"math/big"
	"regexp"
	"strconv"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// keyCheck looks at the values of one partition column. Spark reads them as numbers if all of them look like numbers,
// and those with a point as doubles.
type keyCheck struct {
	name   string
	column int

	staysText bool  // some value does not look like a number
	changed   error // for the first value that Spark would change by reading it as a number
}

func newKeyCheck(f column.Field, at int) (*keyCheck, error) {
	if f.Type.Kind == column.Blob {
		return nil, errs.New(errs.Unsupported,
			"cannot partition by %q for Spark, which would take the hex digits of a %s for text or a number", f.Name, f.Type)
	}
	return &keyCheck{name: f.Name, column: at}, nil
}

func (k *keyCheck) add(v *column.Vector, firstRow int64) error {
	isText := v.Type.IsBytes() || v.Type.Kind == column.Enum
	hasFraction := v.Type.Kind == column.Decimal && v.Type.Scale > 0
	if !isText && !hasFraction {
		return nil
	}
	if v.Type.Kind == column.Enum {
		v = v.EnumText(v.Type)
	}
	for row := range v.Len {
		switch {
		case v.IsNull(row):
		case hasFraction:
			if text := v.Format(row); !survivesAsDouble(text) {
				const why = "Spark would read the partition value %s as a double, which has fewer digits"
				return lose(row, why, text).in(k.name, firstRow)
			}
		case v.Text(row) == "":
			const why = "Spark has no name for a partition of the empty string: make it null with nullif"
			return lose(row, why).in(k.name, firstRow)
		case !k.staysText:
			k.addText(v.Text(row), row, firstRow)
		}
	}
	return nil
}

var (
	// javaNumber is what Double.parseDouble takes, apart from its hexadecimal form.
	javaNumber = regexp.MustCompile(`^\s*[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[dDfF]?)\s*$`)
	// plainInteger is an integer that Spark's decimals hold, spelled as Spark would print it.
	plainInteger = regexp.MustCompile(`^(0|-?[1-9]\d{0,37})$`)
)

func (k *keyCheck) addText(text string, row int, firstRow int64) {
	switch {
	case plainInteger.MatchString(text):
	case !javaNumber.MatchString(text):
		k.staysText = true
	case k.changed == nil && throughDouble(text) != text:
		const why = "Spark would read the partition value %q as a number, and so change it: put a letter before each value"
		k.changed = lose(row, why, text).in(k.name, firstRow)
	}
}

// throughDouble returns the shortest spelling of the double that is nearest to a number.
func throughDouble(text string) string {
	double, _ := strconv.ParseFloat(text, 64) // what it cannot parse comes back as another text
	return strconv.FormatFloat(double, 'f', -1, 64)
}

func survivesAsDouble(decimal string) bool {
	before, _ := new(big.Rat).SetString(decimal)
	after, _ := new(big.Rat).SetString(throughDouble(decimal))
	return before.Cmp(after) == 0
}
