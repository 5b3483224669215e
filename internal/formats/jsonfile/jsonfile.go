// Package jsonfile is JSON's row in the table of formats. read.go has the options of read_json, and the calls into
// jsonio.
package jsonfile

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// Write writes each row as an object on a line of its own.
func Write(w io.Writer, src array.RecordReader) error {
	fields, err := column.FromArrow(src.Schema())
	if err != nil {
		return err
	}
	keys := make([][]byte, len(fields))
	seen := map[string]bool{}
	for i, f := range fields {
		if seen[f.Name] { // a JSON parser would drop one of them
			return fmt.Errorf("two columns are named %q, and JSON needs distinct keys: rename one with AS", f.Name)
		}
		seen[f.Name] = true
		keys[i] = function.AppendJSON(nil, column.Strings(column.Of(column.String), f.Name), 0)
	}
	var out []byte
	return fileio.EachBatch(src, fields, func(b *column.Batch) error {
		out = out[:0]
		for row := range b.Len {
			out = append(out, '{')
			for i, v := range b.Cols {
				out = append(out, keys[i]...)
				out = append(out, ':')
				out = function.AppendJSON(out, v, row)
				out = append(out, ',')
			}
			out = append(out[:len(out)-1], "}\n"...) // in place of the last comma
		}
		_, err := w.Write(out)
		return err
	})
}
