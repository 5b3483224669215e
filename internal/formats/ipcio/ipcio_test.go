package ipcio

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

func readAll(data []byte, stream bool) (rows int64, err error) {
	r, err := Open(context.Background(), bytes.NewReader(data), int64(len(data)))
	if stream {
		r, err = NewReader(bytes.NewReader(data), int64(len(data)))
	}
	if err != nil {
		return 0, err
	}
	for {
		rec, err := r.Read()
		if rec == nil {
			return rows, err
		}
		rows += rec.NumRows()
		if err := convert(rec); err != nil {
			return rows, err
		}
	}
}

// convert takes a record as far as a query does. It passes over a long one, since valid nulls and runs can stand
// for far more memory than their bytes.
func convert(rec arrow.RecordBatch) error {
	if slices.ContainsFunc(rec.Columns(), func(c arrow.Array) bool { return isLong(c.Data()) }) {
		return nil
	}
	fields, err := column.FromArrow(rec.Schema())
	if err == nil {
		_, err = new(column.Importer).Batch(rec, fields)
	}
	return err
}

func isLong(d arrow.ArrayData) bool {
	if d.DataType().ID() == arrow.DICTIONARY && isLong(d.Dictionary()) {
		return true
	}
	return d.Len() > 1<<16 || slices.ContainsFunc(d.Children(), isLong)
}

func TestDamageIsAnErrorAndNeverACrash(t *testing.T) {
	refused := 0
	for seed := range uint64(40) {
		g := arrowtest.New(seed)
		schema := g.Schema()
		fields, _ := column.FromArrow(schema)
		b, _ := new(column.Importer).Batch(g.Record(schema, 5), fields)
		recs, _ := column.NewExporter(fields, column.StringMode(seed%3)).Records(b)
		var buf bytes.Buffer
		w, err := ipc.NewFileWriter(&buf, ipc.WithSchema(recs[0].Schema()))
		if err != nil || w.Write(recs[0]) != nil || w.Close() != nil {
			t.Fatal(err)
		}
		whole := buf.Bytes()
		if rows, err := readAll(whole, seed%2 == 0); err != nil || rows != 5 {
			t.Fatalf("seed %d: %d rows, %v", seed, rows, err)
		}
		if _, err := readAll(whole[:len(whole)/3], seed%2 == 0); errs.KindOf(err) != errs.Data {
			t.Errorf("seed %d: a truncated file gives %v", seed, err)
		}
		for range 100 {
			damaged := bytes.Clone(whole)
			word := arrowtest.Pick(g, "\xff\xff\xff\x7f", "\xff\xff\xff\xff", "\x00\x00\x00\x00", "\x04")
			copy(damaged[g.IntN(len(whole))&^3:], word)
			if survive(t, damaged, seed%2 == 0) != nil {
				refused++
			}
		}
	}
	if refused < 500 {
		t.Errorf("only %d damaged files were refused", refused)
	}
}
