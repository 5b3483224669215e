package variants

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// JSON writes a document. Of two fields with one key, the last counts.
//
// arrow-go's ParseJSON recurses without a bound, and keeps the keys inside a field that a later one replaced.
func (w *Writer) JSON(text []byte) {
	if !json.Valid(text) {
		Fail("%.40q is not valid JSON", text)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var document any
	check(decoder.Decode(&document))
	w.decoded(document)
}

func (w *Writer) decoded(value any) {
	switch x := value.(type) {
	case bool:
		w.Bool(x)
	case string:
		w.Text(x)
	case json.Number:
		w.number(x)
	case []any:
		w.Array(len(x), func(i int) { w.decoded(x[i]) })
	case map[string]any:
		keys := slices.Collect(maps.Keys(x))
		w.Object(keys, func(i int) { w.decoded(x[keys[i]]) })
	default:
		w.Null()
	}
}

// number writes a number exactly, unless it has an exponent or more digits than a decimal holds.
func (w *Writer) number(x json.Number) {
	whole, fraction, _ := strings.Cut(x.String(), ".")
	digits := len(strings.TrimLeft(whole, "-0")) + len(fraction)
	if digits <= decimal128.MaxPrecision {
		if unscaled, ok := new(big.Int).SetString(whole+fraction, 10); ok {
			w.Decimal(decimal128.FromBigInt(unscaled), int32(len(fraction)))
			return
		}
	}
	nearest, err := x.Float64()
	check(err)
	w.Double(nearest)
}
