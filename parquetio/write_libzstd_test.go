//go:build libzstd

package parquetio_test

// With this build tag, the benchmarks use the codec that the CLI and the C library have.
import _ "github.com/ursusbridge/ursusbridge/parquetio/libzstd"
