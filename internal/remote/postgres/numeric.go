package postgres

import (
	"context"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// A numeric is sent as four 16-bit words, and then its groups of four decimal digits. The words are the number of
// groups, the power of 10,000 of the first group, the sign, and the scale to display.
const (
	numericHeaderBytes = 8
	groupDigits        = 4

	signPositive         = 0x0000
	signNegative         = 0x4000
	signInfinity         = 0xD000
	signNegativeInfinity = 0xF000
)

// moneyDigits holds any int64.
const moneyDigits = 19

var (
	powersOfTen = [groupDigits + 1]uint64{1, 10, 100, 1000, 10_000}

	// Only a foreign table or a function can give a value that breaks its own type.
	errTooManyDigits = refusal{value: "a number with more digits than its type declares"}
)

// numericCodec gives DECIMAL if that holds every value which the modifier allows, and otherwise exact text.
func numericCodec(modifier int32) *codec {
	const modifierOffset = 4
	if modifier < modifierOffset {
		return ownText
	}
	// The precision is in the upper half, and the scale is the lowest 11 bits, with a sign.
	packed := modifier - modifierOffset
	precision, scale := packed>>16, packed<<21>>21
	if scale < 0 {
		precision, scale = precision-scale, 0
	}
	precision = max(precision, scale)
	if precision > decimal128.MaxPrecision {
		return ownText
	}
	decode := func(b *column.Builder, value []byte) error {
		unscaled, err := parseNumeric(value, int(precision), int(scale))
		column.Append(b, unscaled)
		return err
	}
	return &codec{typ: column.DecimalOf(precision, scale), decode: decode}
}

// parseNumeric returns a numeric times 10 to the power of scale.
func parseNumeric(value []byte, precision, scale int) (int128.Int, error) {
	if len(value) < numericHeaderBytes || len(value) != numericHeaderBytes+2*int(int16At(value)) {
		return int128.Int{}, errMalformed
	}
	power := groupDigits*int(int16At(value[2:])) + scale
	groups := value[numericHeaderBytes:]
	switch uint16(int16At(value[4:])) {
	case signPositive:
		return joinGroups(groups, power, precision)
	case signNegative:
		magnitude, err := joinGroups(groups, power, precision)
		return int128.Neg(magnitude), err
	case signInfinity:
		return int128.Int{}, refusal{value: "Infinity"}
	case signNegativeInfinity:
		return int128.Int{}, refusal{value: "-Infinity"}
	}
	return int128.Int{}, refusal{value: "NaN", wayOut: "make it null with NULLIF"}
}

// joinGroups adds up groups of digits. power is the power of ten of the first group's lowest digit.
func joinGroups(groups []byte, power, precision int) (sum int128.Int, _ error) {
	if len(groups) == 0 {
		return sum, nil
	}
	// With this checked, nothing below can overflow.
	room := min(max(precision-power, 0), groupDigits)
	if uint64(int16At(groups)) >= powersOfTen[room] {
		return sum, errTooManyDigits
	}
	// The zeros at the end of a number are not sent.
	for ; len(groups) > 0 || power > -groupDigits; power -= groupDigits {
		var group uint64
		if len(groups) > 0 {
			group = uint64(int16At(groups))
			groups = groups[2:]
		}
		if power >= 0 {
			sum = multiplyAdd(sum, powersOfTen[groupDigits], group)
			continue
		}
		dropped := min(-power, groupDigits)
		if group%powersOfTen[dropped] != 0 {
			return sum, errTooManyDigits
		}
		sum = multiplyAdd(sum, powersOfTen[groupDigits-dropped], group/powersOfTen[dropped])
	}
	return sum, nil
}

// multiplyAdd returns x*factor + term, for an x that is not negative.
func multiplyAdd(x int128.Int, factor, term uint64) int128.Int {
	hi, lo := bits.Mul64(x.Lo, factor)
	lo, carry := bits.Add64(lo, term, 0)
	return int128.Int{Hi: x.Hi*int64(factor) + int64(hi+carry), Lo: lo}
}

// moneyCodec asks for the decimals of the currency. A money is a count of its smallest unit, and only lc_monetary says
// whether that is a cent or a yen.
func (s *Session) moneyCodec(ctx context.Context) (*codec, error) {
	scale, err := s.fetchValue(ctx, "SELECT pg_catalog.scale(1::pg_catalog.money::numeric)")
	if err != nil {
		return nil, err
	}
	decode := func(b *column.Builder, value []byte) error {
		column.Append(b, int128.From(int64At(value)))
		return nil
	}
	return &codec{typ: column.DecimalOf(moneyDigits, Integer[int32](scale)), width: 8, decode: decode}, nil
}
