package postgres

import (
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	nanosPerMicro = 1000
	microsPerDay  = 24 * 60 * 60 * 1_000_000

	// PostgreSQL counts from 2000-01-01, and we count from 1970-01-01.
	epochDays   = 10_957
	epochMicros = epochDays * microsPerDay

	// Infinities are clamped to 0001-01-01 and 9999-12-31, the range of Python's dates and of most warehouses.
	firstDay = -719_162
	lastDay  = 2_932_896

	jsonbVersion = 1
)

func decodeBool(b *column.Builder, value []byte) error {
	b.AppendBool(value[0] != 0)
	return nil
}

// decode16, decode32 and decode64 change only the order of bytes, so they serve floats too.
func decode16(b *column.Builder, value []byte) error {
	column.Append(b, int16At(value))
	return nil
}

func decode32(b *column.Builder, value []byte) error {
	column.Append(b, int32At(value))
	return nil
}

func decode64(b *column.Builder, value []byte) error {
	column.Append(b, int64At(value))
	return nil
}

func decodeBytes(b *column.Builder, value []byte) error {
	b.AppendBytes(value)
	return nil
}

func decodeText(b *column.Builder, value []byte) error {
	if !utf8.Valid(value) {
		return refusal{value: "text that is not UTF-8", wayOut: "select its bytes with convert_to", notAsText: true}
	}
	b.AppendBytes(value)
	return nil
}

func decodeJSONB(b *column.Builder, value []byte) error {
	if len(value) == 0 || value[0] != jsonbVersion {
		return errMalformed
	}
	return decodeText(b, value[1:])
}

func (o Options) decodeDate(b *column.Builder, value []byte) error {
	days := int32At(value)
	if days != math.MaxInt32 && days != math.MinInt32 {
		column.Append(b, days+epochDays)
		return nil
	}
	return appendInfinity[int32](b, o, days > 0, firstDay, lastDay)
}

func (o Options) decodeTimestamp(b *column.Builder, value []byte) error {
	micros := int64At(value)
	if micros == math.MaxInt64 || micros == math.MinInt64 {
		return appendInfinity[int64](b, o, micros > 0, firstDay*microsPerDay, (lastDay+1)*microsPerDay-1)
	}
	if micros >= math.MaxInt64-epochMicros {
		return refusal{value: "a timestamp after 294247-01-10"}
	}
	column.Append(b, micros+epochMicros)
	return nil
}

func appendInfinity[T int32 | int64](b *column.Builder, o Options, positive bool, first, last T) error {
	name, clamped := "-infinity", first
	if positive {
		name, clamped = "infinity", last
	}
	if o.ClampInfinity {
		column.Append(b, clamped)
		return nil
	}
	if o.ClampAdvice == "" {
		return refusal{value: name}
	}
	return refusal{value: name, wayOut: "use " + o.ClampAdvice + " to write 0001-01-01 and 9999-12-31 for the infinities"}
}

func decodeTime(b *column.Builder, value []byte) error {
	micros := int64At(value)
	if micros < 0 || micros >= microsPerDay {
		return refusal{value: "24:00:00", wayOut: "cast it to interval"}
	}
	column.Append(b, micros)
	return nil
}

func decodeInterval(b *column.Builder, value []byte) error {
	micros := int64At(value)
	interval := arrow.MonthDayNanoInterval{Days: int32At(value[8:]), Months: int32At(value[12:])}
	switch {
	case micros == math.MaxInt64 && interval.Months == math.MaxInt32:
		return refusal{value: "infinity"}
	case micros == math.MinInt64 && interval.Months == math.MinInt32:
		return refusal{value: "-infinity"}
	case micros > math.MaxInt64/nanosPerMicro || micros < math.MinInt64/nanosPerMicro:
		return refusal{value: "an interval of more than 2,562,047 hours", wayOut: "turn them into days with justify_hours"}
	}
	interval.Nanoseconds = micros * nanosPerMicro
	column.Append(b, interval)
	return nil
}
