// Package carried names the marks under which Arrow fields hold the Parquet annotations that Arrow has no type for.
package carried

// The names of extension types. No program registers them, so a client sees the storage, and these in its metadata.
const (
	TimeUTC = "parquet.time_utc" // a TIME that is adjusted to UTC
	BSON    = "parquet.bson"
)

// EnumKey in a field's metadata marks text that Parquet calls ENUM. It is no extension type, since the format lists no
// symbols, and tells readers to take the values as text.
const EnumKey = "PARQUET:enum"
