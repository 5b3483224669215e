package ipcio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
)

// survive reads any bytes, and returns the error.
func survive(t testing.TB, data []byte, stream bool) error {
	t.Helper()
	return damage.Check(t, len(data), func() error {
		_, err := readAll(data, stream)
		return err
	})
}

func isStream(data []byte) bool { return !bytes.HasPrefix(data, []byte(fileMagic)) }

func FuzzIPC(f *testing.F) {
	for _, sample := range damage.Samples(f, "*.arrow*") {
		f.Add(sample.Data, []byte{})
	}
	f.Fuzz(func(t *testing.T, data, edits []byte) {
		data = damage.Edited(data, edits)
		_ = survive(t, data, isStream(data))
	})
}

func TestEveryFlippedBit(t *testing.T) {
	for _, sample := range damage.Samples(t, "*.arrow*") {
		t.Run(sample.Name, func(t *testing.T) {
			stream := isStream(sample.Data)
			want, err := readAll(sample.Data, stream)
			if supported := sample.Name != "union.arrows"; supported != (err == nil && want > 0) {
				t.Fatalf("undamaged, it gives %d rows and the error %v", want, err)
			}
			for at, data := range damage.Flips(sample.Data) {
				var rows int64
				err := damage.Check(t, len(data), func() (err error) {
					rows, err = readAll(data, stream)
					return err
				})
				// A flip can also make a valid type that has no mapping, or a stream or a footer that ends early.
				if kind := errs.KindOf(err); err != nil && kind != errs.Data && kind != errs.Unsupported {
					t.Fatalf("byte %d: %v", at, err)
				}
				if err == nil && want > 0 && rows > want {
					t.Fatalf("byte %d: %d rows in place of %d", at, rows, want)
				}
			}
		})
	}
}

// rawMessage is one message of a stream, which a test changes in place.
type rawMessage struct {
	*flatbuf.Reader
	metadata, body []byte
	header         int
}

func nthMessage(stream []byte, n int) rawMessage {
	const prefix = len(flatbuf.Continuation) + lengthSize
	length := binary.LittleEndian.Uint32(stream[len(flatbuf.Continuation):])
	m := rawMessage{metadata: stream[prefix:][:length], body: stream[prefix:][length:]}
	m.Reader = flatbuf.New(m.metadata)
	m.header = m.Child(m.Root(), flatbuf.MessageHeader)
	if n > 0 {
		return nthMessage(m.body[m.Int64(m.Root(), flatbuf.MessageBodyLength):], n-1)
	}
	return m
}

// setLong changes the number at an index of one of a RecordBatch's vectors.
func (m rawMessage) setLong(batch int, field flatbuf.Field, index int, value uint64) {
	start, _ := m.Vector(batch, field, longSize)
	binary.LittleEndian.PutUint64(m.metadata[start+longSize*index:], value)
}

func sample(t *testing.T, name string) []byte { return damage.Samples(t, name)[0].Data }

func streamOf(t *testing.T, values arrow.Array, opts ...ipc.Option) []byte {
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: values.DataType(), Nullable: true}}, nil)
	var out bytes.Buffer
	w := ipc.NewWriter(&out, append(opts, ipc.WithSchema(schema))...)
	if err := w.Write(array.NewRecordBatch(schema, []arrow.Array{values}, int64(values.Len()))); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// nestedStructs is the schema of structs within structs, each of which has a flat second field.
func nestedStructs(t *testing.T, depth int) []byte {
	flat := arrow.Field{Name: "flat", Type: arrow.Null}
	fields := []arrow.Field{flat}
	for range depth {
		fields = []arrow.Field{{Name: "deep", Type: arrow.StructOf(fields...)}, flat}
	}
	var out bytes.Buffer
	if err := ipc.NewWriter(&out, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestFalseClaims(t *testing.T) {
	const damagedText = "damaged"
	for _, c := range []struct {
		name, want string
		data       func() []byte
	}{
		{"a vtable whose size has its top bit set", damagedText, func() []byte {
			data := sample(t, "five.arrows")
			data[37] ^= 0x80
			return data
		}},
		{"fields that share their children", damagedText, func() []byte {
			data := nestedStructs(t, 60)
			m := nthMessage(data, 0)
			table, vector := m.header, flatbuf.SchemaFields
			for range 60 {
				start, _ := m.Vector(table, vector, 4)
				table, vector = m.Fields(table, vector)[0], flatbuf.FieldChildren
				binary.LittleEndian.PutUint32(m.metadata[start+4:], uint32(table-(start+4)))
			}
			return data
		}},
		{"deep nesting", damagedText, func() []byte { return nestedStructs(t, 2*maxDepth) }},
		{"a count of view buffers past the end of its vector", damagedText, func() []byte {
			data := sample(t, "views.arrows")
			m := nthMessage(data, 1)
			m.setLong(m.header, flatbuf.RecordBatchVariadicCounts, 0, 1<<36)
			binary.LittleEndian.PutUint32(m.metadata[m.Child(m.header, flatbuf.RecordBatchVariadicCounts):], 0)
			return data
		}},
		{"a column of nulls that is longer than its batch", "1073741824 rows in a batch of 2", func() []byte {
			data := sample(t, "rare.arrows")
			m := nthMessage(data, 1)
			m.setLong(m.header, flatbuf.RecordBatchNodes, 0, 1<<30)
			return data
		}},
		{"a trillion nulls", "claims 1099511627776 values", func() []byte { return streamOf(t, array.NewNull(1<<40)) }},
		{"a delta of list views that is longer than its buffers", "too short", func() []byte {
			data := sample(t, "list_deltas.arrows")
			m := nthMessage(data, 3)
			batch := m.Child(m.header, flatbuf.DictionaryBatchData)
			m.setLong(batch, flatbuf.RecordBatchNodes, 0, 1<<27)
			m.setLong(batch, flatbuf.RecordBatchNodes, 1, 0)
			return data
		}},
		{"a delta whose first offset is far before its bytes", damagedText, func() []byte {
			data := sample(t, "deltas.arrow")
			binary.LittleEndian.PutUint32(nthMessage(data[8:], 3).body, 3<<30)
			return data
		}},
		{"buffers that share their bytes", "overlap", func() []byte {
			data := sample(t, "five.arrows")
			m := nthMessage(data, 1)
			m.setLong(m.header, flatbuf.RecordBatchBuffers, 3, 5*8)
			return data
		}},
		{"a file with the end-of-stream mark in place of a batch", "not there", func() []byte {
			data := sample(t, "zstd.arrow")
			metadata := nthMessage(data[8:], 1).metadata
			clear(data[bytes.Index(data, metadata)-lengthSize:][:lengthSize])
			return data
		}},
	} {
		data := c.data()
		err := survive(t, data, isStream(data))
		if errs.KindOf(err) != errs.Data || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestALargeDecompressedSizeMustBeTrue(t *testing.T) {
	const rows = 1 << 20
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, 8*rows))}
	zeros := array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Int64, rows, buffers, nil, 0, 0))
	for name, codec := range map[string]ipc.Option{"zstd": ipc.WithZstd(), "LZ4": ipc.WithLZ4()} {
		data := streamOf(t, zeros, codec)
		if got, err := readAll(data, true); got != rows || err != nil {
			t.Errorf("%s: %d rows, and the error %v", name, got, err)
		}
		binary.LittleEndian.PutUint64(nthMessage(data, 1).body, uint64(len(data))*maxRatio/2)
		if _, err := readAll(data, true); !strings.Contains(fmt.Sprint(err), "does not decompress to") {
			t.Errorf("%s: a false size gives %v", name, err)
		}
	}
}
