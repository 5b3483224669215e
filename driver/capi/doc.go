// Package capi is the driver's C ABI: ADBC 1.0 and 1.1, with the Arrow C data and stream interfaces.
//
// A main package that imports it and is built with -buildmode=c-shared is an ADBC driver, whose entry points are
// AdbcDriverInit and AdbcDriverUrsusInit. Such a program calls [OnOpen] to serve its own frames to Python and R.
//
// Results cross the boundary without a copy, and stay pinned until the consumer releases them. Releasing a
// statement leaves its stream readable. In a forked child, where Go cannot run, calls fail and releases do nothing.
//
// The package needs cgo and POSIX threads.
//
// # Files
//
// entry.c is the driver's table of functions. Each calls an exported Go function in database.go, connection.go,
// statement.go or options.go, by way of call.go, which keeps the handles and reports errors. cancel.go tracks the
// calls in progress, and interrupt.go lets Ctrl-C cancel the read of a stream. The export_*.go files hand Arrow data to
// C, in memory from block.go, and the import_*.go files check and wrap what C hands in. format.go and metadata.go
// translate types and field metadata for both.
package capi
