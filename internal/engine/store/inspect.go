package store

import (
	"os"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/storage/disk"
)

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

// IsDatabase reports whether dir is a local directory that holds a manifest.
func IsDatabase(dir string) bool {
	real, err := disk.Resolve(dir)
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(real, manifestName))
	return err == nil
}

// Inspect lists the tables of a database directory and their current files. It works beside a writer.
func Inspect(dir string) (tables []TableInfo, err error) {
	s, err := Open(dir, Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for _, e := range s.replay.state.Sorted() {
		if e.Kind != plan.Table {
			continue
		}
		table := TableInfo{Schema: e.Schema, Name: e.Name, Rows: e.Rows()}
		for _, segment := range e.Segments {
			f := segment.(*file)
			table.Files = append(table.Files, FileInfo{f.Path, int64(f.Count), f.Size})
		}
		tables = append(tables, table)
	}
	return tables, nil
}
