// Package mirror makes a directory of datasets or lake tables equal to a PostgreSQL database, as of one snapshot.
//
// [Sync] takes these steps:
//
//  1. It claims the destination (destination.go), chooses the tables (relation.go), locks them and takes the
//     snapshot (snapshot.go).
//  2. It reads each table's definition (table.go), and compares that with the state which the last run published
//     together with the rows (state.go).
//  3. If anything is in doubt, it copies the table whole. Otherwise it upserts the rows that were written since,
//     which it knows by their xmin (transfer.go, horizon.go).
//  4. Counting shows how many rows were deleted. It looks for them among as few keys as it can (deletes.go,
//     region.go, buckets.go), for which it reads the mirror's own keys (contents.go).
//  5. If asked to, it compares the checksums of both sides (verify.go).
//
// sync.go keeps one table's failure from stopping the others, and report.go says what became of each.
package mirror
