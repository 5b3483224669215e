// Package engine holds databases and their sessions. A session binds SQL against its transaction, and runs the
// statement with the optimiser, the executor and the bridge. Package driver is its only user.
//
// Read it in this order:
//
//   - database.go opens a catalog, in memory or in the directory of uri.go. options.go and settings.go hold its
//     options, and register.go and register_stream.go the tables that the host program serves. loans.go says for how
//     long their memory is borrowed.
//   - session.go is one connection, and transaction.go its transactions. scope.go is what one statement sees of them.
//   - execute.go runs a script, with the bound values of params.go or mixed.go. prepare.go and describe.go answer
//     questions about statements and tables without running anything.
//   - define.go creates and drops objects, modify.go changes rows, and ingest.go loads a stream with the exact
//     conversions of convert.go.
//   - result.go hands a query's rows to a client as the Arrow records of records.go, or to a file as the vectors of
//     stream.go. copy.go exports them, and stage.go does that in steps. write.go exports a bound stream.
//   - attach.go finds the tables of attached catalogs, and attach_write.go changes them. attach_directory.go makes
//     such a catalog of another database directory.
//   - partition.go splits a query into ADBC's result partitions, and partition_read.go runs one of them.
package engine
