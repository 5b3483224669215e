package bridge

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// ticket is what Stage is told of a job's destination, besides the job's ID.
type ticket struct {
	// Format is empty for a table that the caller opens itself, and FormatParquet for any plain dataset.
	Format Format `json:"format"`
	// Ending is that of a plain dataset's files, unless they are Parquet.
	Ending string `json:"ending,omitempty"`
	// Existing describes the plain dataset that the job adds to, if there is one.
	Existing *conventions `json:"existing,omitempty"`
}

const ticketSeparator = "+"

func (t ticket) encode(id string) string {
	data, _ := json.Marshal(t) // a failure leaves a ticket that Stage refuses
	return id + ticketSeparator + base64.RawURLEncoding.EncodeToString(data)
}

func decodeTicket(text string) (id string, t ticket, err error) {
	id, rest, _ := strings.Cut(text, ticketSeparator)
	data, err := base64.RawURLEncoding.DecodeString(rest)
	if err != nil || !storage.IsID(id) || json.Unmarshal(data, &t) != nil {
		return "", ticket{}, errs.New(errs.Invalid, "%.40q is not the ticket of an export", text)
	}
	return id, t, nil
}

// portableFields are columns that travel in JSON, as a Parquet file without rows. That keeps every type that an export
// can write, and our reader of it distrusts its input, which Arrow's reader of schemas does not.
type portableFields []column.Field

func (p portableFields) MarshalJSON() ([]byte, error) {
	var encoded bytes.Buffer
	schema := column.NotedSchema(column.Listed(column.WithoutUnusedCategories(p)))
	w, err := parquetio.NewWriter(&encoded, schema, parquetio.WriterOptions{Threads: 1})
	if err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return json.Marshal(encoded.Bytes())
}

func (p *portableFields) UnmarshalJSON(data []byte) error {
	var encoded []byte
	if err := json.Unmarshal(data, &encoded); err != nil {
		return err
	}
	f, err := parquetio.Open(bytes.NewReader(encoded), int64(len(encoded)), parquetio.OpenOptions{})
	if err != nil {
		return err
	}
	*p, err = column.FromArrow(f.Schema())
	return err
}
