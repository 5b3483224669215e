package lake

import "github.com/ursusbridge/ursusbridge/parquetio"

// RereadOptions returns the options for reading columns of a file whose rows go on to a writer. That holds row groups
// of its own, so wide rows come in short records, and none are decoded ahead.
func RereadOptions(columns [][]string) parquetio.ReadOptions {
	const (
		manyColumns  = 512
		recordValues = 1 << 20
	)
	opts := parquetio.ReadOptions{Columns: columns, Strings: parquetio.Native}
	if len(columns) >= manyColumns {
		opts.BatchRows = max(recordValues/len(columns), 1)
		opts.Threads = 1
	}
	return opts
}
