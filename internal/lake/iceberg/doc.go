// Package iceberg reads and commits the metadata of Apache Iceberg tables, versions 1 to 3, in the terms of package
// lake. Importing it registers the format.
//
// A table's metadata file lists its snapshots. A snapshot has a list of manifests, and a manifest lists data files or
// delete files. Which metadata file is current is known to the table's home: a directory with a version hint
// (directory.go), or a REST catalog (catalog.go, with the requests in package rest).
//
// To read:
//
//   - format.go is the entry, metadata.go parses a metadata file, and document.go keeps its JSON for the next commit.
//   - schema.go gives the columns our types, and values.go converts single values.
//   - manifests.go reads and checks manifests. snapshot.go lists the data files, with the deletes of deletes.go and
//     the statistics of stats.go. prune.go rules out partitions.
//
// To write:
//
//   - plan.go decides a job's layout, with the types of types.go and the partitioning of partition.go.
//   - produce.go writes a snapshot's manifests, with the statistics of metrics.go and the totals of summary.go.
//   - commit.go publishes an update (update.go), and tries again unless conflict.go finds a conflict.
//   - vacuum.go says which files are still needed.
//
// Schemas, partition specs, transforms, literals and manifests are iceberg-go's. Its packages table and catalog/rest
// are not linked, because they would cost every start of the program more than a tenth of a second.
package iceberg
