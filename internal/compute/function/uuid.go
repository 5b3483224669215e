package function

import (
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func uuidType() knownType {
	return knownType{castFrom: castToUUID, context: uuidContext, format: uuidFormatter, ordered: true}
}

func castToUUID(_ caster, from, to *typ) converter {
	switch {
	case isText(from):
		return convertRows(to, func(text string) ([]byte, bool) {
			id, err := uuid.Parse(text)
			return id[:], err == nil
		})
	case from.Equal(tBlob):
		return convertRows(to, func(value []byte) ([]byte, bool) { return value, len(value) == uuidBytes })
	}
	return nil
}

func uuidContext(from, to *typ) castContext {
	if isText(from) || isText(to) || from.Equal(tBlob) || to.Equal(tBlob) {
		return castOnAssign
	}
	return castExplicit
}

const uuidBytes = column.UUIDBytes

// appendUUID writes the bytes of a UUID as its canonical text.
func appendUUID(dst, value []byte) []byte { return append(dst, uuid.UUID(value).String()...) }

// uuidFormatter writes the canonical text.
func uuidFormatter(v *vector) appender {
	return func(dst []byte, i int) []byte {
		return appendUUID(dst, v.Bytes(i))
	}
}
