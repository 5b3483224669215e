package postgres

import (
	"bytes"
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// copyHeader is the signature, no flags, and an extension of no bytes.
	copyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	// copyTrailer stands in place of a row's number of columns.
	copyTrailer = -1

	batchBytes     = 1 << 20
	maxBatchRows   = 32 << 10
	firstBatchRows = 256
)

// copyDecoder turns the output of binary COPY into batches. The protocol sends each row as a message of its own, and
// pgx makes one call of Write for each.
type copyDecoder struct {
	columns []resultColumn
	fields  []column.Field
	deliver func(b *column.Batch, bytes int) error
	approve func(bytes int) error // a row that takes far more memory than its message

	rowBytes     int   // what the slots of a row take
	elementBytes []int // the same for an element of each column, up to the last array

	sawHeader, sawTrailer bool

	builders    []*column.Builder // nil between batches
	rows, bytes int
	capacity    int // the rows to expect in a batch
}

func newCopyDecoder(q *query, deliver func(*column.Batch, int) error, approve func(int) error) *copyDecoder {
	d := &copyDecoder{columns: q.columns, fields: q.fields(), deliver: deliver, approve: approve}
	for i, c := range q.columns {
		d.rowBytes += slotBytes(c.typ)
		if c.typ.Kind == column.List {
			d.elementBytes = append(d.elementBytes, make([]int, i+1-len(d.elementBytes))...)
			d.elementBytes[i] = slotBytes(c.typ.Elem())
		}
	}
	d.capacity = min(firstBatchRows, batchBytes/max(d.rowBytes, 1)+1)
	return d
}

func (d *copyDecoder) Write(message []byte) (int, error) {
	row := message
	if !d.sawHeader {
		row, d.sawHeader = bytes.CutPrefix(row, []byte(copyHeader))
	}
	if !d.sawHeader || d.sawTrailer || len(row) < 2 {
		return 0, errMalformed
	}
	switch int(int16At(row)) {
	case copyTrailer:
		d.sawTrailer = true
		return len(message), nil
	case len(d.columns):
		return len(message), d.addRow(row[2:])
	}
	return 0, errMalformed
}

func (d *copyDecoder) addRow(row []byte) (err error) {
	// A row counts as the server sent it, unless it is mostly nulls or short values, whose slots take far more.
	const usualExpansion = 2
	slots := d.rowBytes + d.elementSlots(row)
	if slots >= longMessage && slots > len(row) {
		if err := d.approve(slots); err != nil {
			return err
		}
	}
	if d.builders == nil {
		for _, c := range d.columns {
			d.builders = append(d.builders, column.NewBuilder(c.typ, d.capacity))
		}
	}
	d.rows++
	d.bytes += max(len(row), slots/usualExpansion)
	for i, builder := range d.builders {
		row, err = d.columns[i].readValue(builder, row)
		if err != nil {
			return d.columns[i].explain(err)
		}
	}
	if len(row) > 0 {
		return errMalformed
	}
	if d.bytes < batchBytes && d.rows < maxBatchRows {
		return nil
	}
	const spare = 16 // A batch of slightly shorter rows then fits too.
	d.capacity = d.rows + d.rows/spare
	return d.flush()
}

// finish delivers the last rows of a COPY that has ended, and gets ready for the next.
func (d *copyDecoder) finish() error {
	if !d.sawTrailer {
		return errMalformed
	}
	d.sawHeader, d.sawTrailer = false, false
	if d.rows == 0 {
		return nil
	}
	return d.flush()
}

func (d *copyDecoder) flush() error {
	batch := &column.Batch{Len: d.rows}
	for _, builder := range d.builders {
		batch.Cols = append(batch.Cols, builder.Finish())
	}
	size := d.bytes
	d.builders = nil
	d.rows, d.bytes = 0, 0
	return d.deliver(column.Conform(batch, d.fields), size)
}

// readValue decodes the value that data starts with, and returns the rest. In a row, an array and a composite alike,
// a value follows its length, which is -1 for a null.
func (c *codec) readValue(b *column.Builder, data []byte) ([]byte, error) {
	if len(data) < 4 {
		return nil, errMalformed
	}
	length := int(int32At(data))
	data = data[4:]
	if length < 0 {
		b.AppendNull()
		return data, nil
	}
	if length > len(data) || c.width != 0 && length != c.width {
		return nil, errMalformed
	}
	return data[length:], c.decode(b, data[:length])
}

func int16At(data []byte) int16 { return int16(binary.BigEndian.Uint16(data)) }
func int32At(data []byte) int32 { return int32(binary.BigEndian.Uint32(data)) }
func int64At(data []byte) int64 { return int64(binary.BigEndian.Uint64(data)) }
