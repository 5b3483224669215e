// Command convert lets the Python tests beside it reach parquetio directly, with no engine between.
//
//	convert write OPTIONS < Arrow stream > Parquet
//	convert read < Parquet > Arrow stream
//
// OPTIONS is a parquetio.WriterOptions in JSON.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

func main() {
	err := errors.New("usage: convert write OPTIONS, or convert read")
	args := os.Args[1:]
	switch {
	case len(args) == 2 && args[0] == "write":
		err = write(args[1])
	case len(args) == 1 && args[0] == "read":
		err = read()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func write(options string) error {
	var opts parquetio.WriterOptions
	if err := json.Unmarshal([]byte(options), &opts); err != nil {
		return err
	}
	records, err := ipc.NewReader(os.Stdin)
	if err != nil {
		return err
	}
	w, err := parquetio.NewWriter(os.Stdout, records.Schema(), opts)
	if err != nil {
		return err
	}
	return writeAll(w, records)
}

func read() error {
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	f, err := parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{Name: "standard input"})
	if err != nil {
		return err
	}
	records, err := f.Read(context.Background(), parquetio.ReadOptions{})
	if err != nil {
		return err
	}
	return writeAll(ipc.NewWriter(os.Stdout, ipc.WithSchema(f.Schema())), records)
}

type recordWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// writeAll writes every record, and closes the writer.
func writeAll(w recordWriter, records array.RecordReader) error {
	defer records.Release()
	for records.Next() {
		if err := w.Write(records.RecordBatch()); err != nil {
			return err
		}
	}
	if err := records.Err(); err != nil {
		return err
	}
	return w.Close()
}
