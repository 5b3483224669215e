package function

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const uuidBytes = column.UUIDBytes

func uuidType() knownType {
	return knownType{castFrom: castToUUID, context: uuidContext, ordered: true}
}

func castToUUID(_ caster, from, to *typ) converter {
	switch {
	case isText(from):
		return func(m *Meter, v *vector) *vector { return uuidsFrom(m, v, to, parseUUID) }
	case isEnum(from):
		return func(m *Meter, v *vector) *vector { return uuidsFrom(m, v.EnumText(from), to, parseUUID) }
	case from.Equal(tBlob):
		return func(m *Meter, v *vector) *vector { return uuidsFrom(m, v, to, copyUUID) }
	}
	return nil
}

func uuidContext(from, to *typ) castContext {
	if isTextual(from) || isText(to) || from.Equal(tBlob) || to.Equal(tBlob) {
		return castOnAssign
	}
	return castExplicit
}

// uuidsFrom converts text or bytes. A null keeps its 16 bytes, so that an export can share the buffer.
func uuidsFrom(m *Meter, v *vector, to *typ, convert func(dst, value []byte) bool) *vector {
	m.add(times(v.Len, uuidBytes))
	offsets := make([]int32, v.Len+1)
	chars := make([]byte, v.Len*uuidBytes)
	valid := column.NewBitmap(v.Len)
	for i := range v.Len {
		offsets[i+1] = offsets[i] + uuidBytes
		valid.Put(i, !v.IsNull(i) && convert(chars[offsets[i]:offsets[i+1]], v.Bytes(i)))
	}
	return column.NewStrings(to, offsets, chars, valid)
}

func copyUUID(dst, value []byte) bool {
	copy(dst, value)
	return len(value) == uuidBytes
}

// parseUUID reads what DuckDB does: 32 hexadecimal digits with hyphens anywhere, perhaps in braces. uuid.Parse takes
// fewer spellings, and any two characters for the braces.
func parseUUID(dst, text []byte) bool {
	if last := len(text) - 1; last > 0 && text[0] == '{' && text[last] == '}' {
		text = text[1:last]
	}
	var digits [2 * uuidBytes]byte
	n := 0
	for _, c := range text {
		if c == '-' {
			continue
		}
		if n == len(digits) {
			return false
		}
		digits[n] = c
		n++
	}
	_, err := hex.Decode(dst, digits[:]) // A missing digit is a zero byte, which is refused too.
	return err == nil
}

// isUUIDAndText reports whether one type is UUID and the other is text. A set operation reads that text as UUIDs.
func isUUIDAndText(a, b *typ) bool { return a.IsUUID() && isTextual(b) || b.IsUUID() && isTextual(a) }

// blobsAsUUIDs presents the blobs among values that are tested for equality as UUIDs, if another value is one.
func blobsAsUUIDs(args []Arg) []Arg {
	if !slices.ContainsFunc(args, func(a Arg) bool { return a.Type.IsUUID() }) {
		return args
	}
	return mapped(args, func(a Arg) Arg {
		if a.Type.Equal(tBlob) {
			return Arg{Type: column.UUIDType()}
		}
		return a
	})
}

func uuids() []entry {
	return []entry{
		def("uuid, uuidv4, gen_random_uuid", "typeof(uuid())",
			"A random UUID.",
			newUUIDs(uuid.NewRandom)),
		def("uuidv7", "uuid_extract_version(uuidv7())",
			"A UUID that starts with the present time, so that later ones sort after it.",
			newUUIDs(uuid.NewV7)),
		def("uuid_extract_version", "uuid_extract_version(uuid())",
			"The version of a UUID.",
			fn1(uuidVersion).taking(column.UUIDType())),
		def("uuid_extract_timestamp", "epoch_ms(uuid_extract_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f'))",
			"The instant in a UUID of version 7.",
			sig(bindUUIDTimestamp, nil, column.UUIDType())),
	}
}

func newUUIDs(generate func() (uuid.UUID, error)) overload {
	return sig(always(func(m *Meter, _ []*vector, n int) *vector {
		return appendRows(m, column.UUIDType(), nil, n, func(dst []byte, _ int) []byte {
			id := must(generate())
			return append(dst, id[:]...)
		})
	}), column.UUIDType()).with(volatile | total)
}

func uuidVersion(value []byte) uint32 { return uint32(uuid.UUID(value).Version()) }

func bindUUIDTimestamp(c *call) evaluator {
	const (
		timedVersion   = 7
		bitsAfterTime  = 16 // Of the first 64 bits, 48 count the milliseconds since 1970.
		microsPerMilli = 1000
	)
	c.result = column.TimestampOf(arrow.Microsecond, c.env.zone())
	return func(m *Meter, args []*vector, n int) *vector {
		return strictRows(m, c.result, args, n, func(i int) (int64, bool) {
			value := args[0].Bytes(i)
			if version := uuidVersion(value); version != timedVersion {
				fail("the UUID %s is of version %d, and only version 7 is read for its time", uuid.UUID(value), version)
			}
			return int64(binary.BigEndian.Uint64(value)>>bitsAfterTime) * microsPerMilli, true
		})
	}
}
