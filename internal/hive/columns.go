package hive

import (
	"bytes"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/ipcio"
)

// MetadataKey is the footer entry that describes the columns which a file's path holds.
const MetadataKey = "ursus:partitions"

// Column is a partition column.
type Column struct {
	Field    arrow.Field
	Position int // among all of the dataset's columns
}

type entry struct {
	Positions []int  `json:"positions"`
	Schema    []byte `json:"schema"` // an Arrow IPC stream with no records
}

// Encode returns the value of MetadataKey for columns, which are in the order of their directories.
func Encode(columns []Column) (string, error) {
	var e entry
	var fields []arrow.Field
	for _, c := range columns {
		fields, e.Positions = append(fields, c.Field), append(e.Positions, c.Position)
	}
	var schema bytes.Buffer
	if err := ipc.NewWriter(&schema, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return "", err
	}
	e.Schema = schema.Bytes()
	data, err := json.Marshal(e)
	return string(data), err
}

// Decode undoes Encode. An empty value gives no columns. Positions are distinct and not negative,
// but the caller must check them against the number of columns.
func Decode(value string) ([]Column, error) {
	if value == "" {
		return nil, nil
	}
	damaged := errs.New(errs.Data, "the footer's %s entry is damaged", MetadataKey)
	var e entry
	if json.Unmarshal([]byte(value), &e) != nil {
		return nil, damaged
	}
	reader, err := ipcio.NewReader(bytes.NewReader(e.Schema), int64(len(e.Schema)))
	if err != nil || reader.Schema().NumFields() != len(e.Positions) {
		return nil, damaged
	}
	columns, seen := make([]Column, len(e.Positions)), map[int]bool{}
	for i, position := range e.Positions {
		columns[i] = Column{reader.Schema().Field(i), position}
		if position < 0 || seen[position] || !Supports(columns[i].Field.Type) {
			return nil, damaged
		}
		seen[position] = true
	}
	return columns, nil
}
