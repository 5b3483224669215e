package store

// TableInfo describes a table of a database directory.
type TableInfo struct {
	Schema, Name string
	Rows         int64
	Files        []FileInfo
}

// FileInfo describes a Parquet file of a table.
type FileInfo struct {
	Path        string // relative to the directory
	Rows, Bytes int64
}

// IsDatabase reports whether dir holds a manifest.
func IsDatabase(dir string) bool { return false }

// Inspect lists the tables of a database directory and their current files.
func Inspect(dir string) ([]TableInfo, error) { return nil, nil }
