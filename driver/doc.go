// Package driver is an in-process ADBC 1.1 driver that answers SQL over ursus frames, Arrow streams, stored
// tables and files.
//
// [Open] opens a [Database], and [Database.Query] runs SQL on it. [Database.Open] gives an ADBC connection, for
// transactions, ingest and metadata. [Database.RegisterFrame] and [Database.RegisterStream] make tables of the
// program's own data, as do [Database.RegisterRecords] and [RegisterStructs].
// [QueryStructs] reads a result into structs. Package sqldb puts database/sql on top, and package capi the C ABI.
//
// # Results
//
// Results stream, and share the buffers of what they read wherever the layouts agree. A record stays valid
// after its reader, statement, connection and database are gone. The context given to a call cancels it,
// and the one given to a query governs its stream too.
//
// # Errors
//
// [errors.Is] tests an error for its kind, such as [ErrSyntax], and for its cause, such as [context.Canceled].
// [errors.As] finds an adbc.Error in every error, with the status and the SQLSTATE.
//
// docs/reference.md lists the options, types, errors and limits.
package driver
