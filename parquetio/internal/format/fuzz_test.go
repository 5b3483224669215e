package format_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

func sourceOf(data []byte) format.Source {
	return format.Source{R: bytes.NewReader(data), Size: int64(len(data))}
}

// readFooter takes a footer as far as opening a file does: to its Arrow schema and its statistics.
func readFooter(data []byte) error {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(data)))
	footer, err := format.ReadFooter(sourceOf(slices.Concat([]byte("PAR1"), data, length, []byte("PAR1"))))
	if err != nil {
		return err
	}
	return interpret(footer)
}

func interpret(footer *format.Footer) error {
	schema, err := tree.Build(footer, "")
	if err != nil {
		return err
	}
	for _, leaf := range schema.Leaves {
		prune.Total(leaf, footer)
	}
	return nil
}

// readAsEachStruct gives the same bytes to the decoder of each Thrift structure.
func readAsEachStruct(t *testing.T, data []byte) {
	_ = damage.Check(t, len(data), func() error { return readFooter(data) })

	header, err := format.DecodePageHeader(data)
	if err == nil && (header.HeaderSize > len(data) || header.Size < header.DefSize+header.RepSize) {
		t.Fatalf("%d bytes gave the page header %+v", len(data), header)
	}

	const pageBytes = 1 << 10 // for the pages that an offset index points to
	source := sourceOf(append(make([]byte, pageBytes), data...))
	index := format.Extent{Offset: pageBytes, Length: int64(len(data))}
	chunk := &format.Chunk{OffsetIndex: index, ColumnIndex: index}
	_ = damage.Check(t, len(data), func() error {
		_, err := format.ReadColumnIndex(source, chunk)
		return err
	})
	_ = damage.Check(t, len(data), func() error {
		pages, err := format.ReadOffsetIndex(source, chunk, 100)
		for _, page := range pages {
			if err == nil && !source.Holds(page.Offset, page.Length) {
				return errs.New(errs.Internal, "the page %+v lies outside the file", page)
			}
		}
		return err
	})
}

func FuzzThrift(f *testing.F) {
	for _, sample := range damage.Samples(f, "*.parquet") {
		file := sample.Data
		end := len(file) - 8
		f.Add(file[end-int(binary.LittleEndian.Uint32(file[end:])) : end])

		footer, err := format.ReadFooter(sourceOf(file))
		if err != nil {
			f.Fatal(err)
		}
		chunk := footer.RowGroups[0].Chunks[0]
		for _, part := range []format.Extent{chunk.Pages, chunk.OffsetIndex, chunk.ColumnIndex} {
			f.Add(file[part.Offset:][:part.Length])
		}
	}
	f.Fuzz(readAsEachStruct)
}

// FuzzStoredSchema changes the flatbuffer of a footer's Arrow schema. That is only a hint, so the file must still open.
func FuzzStoredSchema(f *testing.F) {
	const key = "ARROW:schema"
	var footers []*format.Footer
	for _, sample := range damage.Samples(f, "*.parquet") {
		footer, err := format.ReadFooter(sourceOf(sample.Data))
		if err != nil {
			f.Fatal(err)
		}
		if i := slices.Index(footer.Keys, key); i >= 0 {
			stored, err := base64.StdEncoding.DecodeString(footer.Values[i])
			if err != nil {
				f.Fatal(err)
			}
			f.Add(uint8(len(footers)), stored, []byte{})
			footers = append(footers, footer)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, stored, edits []byte) {
		footer := *footers[int(which)%len(footers)]
		footer.Keys = []string{key}
		footer.Values = []string{base64.StdEncoding.EncodeToString(damage.Edited(stored, edits))}
		if err := damage.Check(t, len(stored), func() error { return interpret(&footer) }); err != nil {
			t.Fatal(err)
		}
	})
}
