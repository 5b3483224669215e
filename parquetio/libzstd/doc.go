// Package libzstd makes a program compress and decompress Parquet's zstd pages with the reference library, which is
// written in C and faster than the Go codec. Import it for that effect alone:
//
//	import _ "github.com/ursusbridge/ursusbridge/parquetio/libzstd"
//
// The library is compiled from source with the program, and nothing has to be installed. With CGO_ENABLED=0 the
// import does nothing, and the Go codec serves.
package libzstd
