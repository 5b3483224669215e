// Package foreign reaches another database through its ADBC driver, for the CLI's --from-driver and for ATTACH.
//
// Both load a driver by locate.go and manager_cgo.go, and run it by run.go. words.go judges SQL of an unknown dialect.
//
// catalog.go is an attached database, and connection.go its calls to the driver, which background.go runs so that
// they can be cancelled. What depends on the database is a dialect:
// standard.go serves any driver, and sqlite.go serves SQLite. Its loose types are in sqlite_types.go, and
// sqlite_read.go and sqlite_load.go move its rows.
package foreign
