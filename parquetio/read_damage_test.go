package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func everyThird(rec arrow.RecordBatch) (rows []int32, _ error) {
	for i := int32(1); i < int32(rec.NumRows()); i += 3 {
		rows = append(rows, i)
	}
	return rows, nil
}

// survive reads any bytes. It wants valid records, or an error that names the file and is no bug of ours.
func survive(t testing.TB, data []byte, way int) error {
	t.Helper()
	f, err := openBytes(data)
	if err == nil && f.NumRows() < 1<<20 {
		f.RowGroups()
		opts := ReadOptions{Strings: Layout(way % 3), Threads: 1}
		if way&4 != 0 {
			opts.Filter, opts.BatchRows = &RowFilter{Keep: everyThird}, 100
		}
		for _, field := range f.Schema().Fields() {
			if stats := f.Stats([]string{field.Name}); way&8 != 0 && stats.Bounds != nil && opts.Where == nil {
				opts.Where = []Predicate{{Column: []string{field.Name}, Op: Eq, Values: stats.Bounds}}
			}
		}
		_, err = tryRead(t, f, opts)
	}
	if err != nil && (errs.KindOf(err) == errs.Internal || !strings.HasPrefix(err.Error(), "test.parquet: ")) {
		t.Fatalf("way %d: %v", way, err)
	}
	return err
}

// damageAtRandom reads a file several times, each with a few bytes changed.
func damageAtRandom(t *testing.T, file []byte, times int) {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(len(file)), 7))
	for way := range times {
		data := slices.Clone(file)
		for range 1 + r.IntN(3) {
			at := r.IntN(len(data))
			data[at] = []byte{0, 0xff, 0x7f, data[at] + 1, data[at] ^ 1<<r.IntN(8)}[r.IntN(5)]
		}
		if size := damage.Allocated(func() { _ = survive(t, data, way) }); size > 200<<20 {
			t.Fatalf("a file of %d bytes took %d", len(data), size)
		}
	}
}

// withoutChecksums turns each CRC of an uncompressed file into a string of the same size,
// which the reader skips, so that changed pages reach the decoders.
func withoutChecksums(data []byte) []byte {
	for _, g := range testenv.Must(openBytes(data)).footer.RowGroups {
		for _, c := range g.Chunks {
			for at := c.Pages.Offset; at < c.Pages.Offset+c.Pages.Length; {
				h := testenv.Must(format.DecodePageHeader(data[at:]))
				crc := binary.AppendVarint([]byte{0x15}, int64(int32(h.CRC)))
				field := data[at+int64(bytes.Index(data[at:], crc)):]
				field[0], field[1] = 0x18, byte(len(crc)-2)
				at += int64(h.HeaderSize + h.Size)
			}
		}
	}
	return data
}

func FuzzRead(f *testing.F) {
	for seed := range uint64(24) {
		g := arrowtest.New(seed)
		schema := g.Schema()
		data := writeRecords(f, WriterOptions{Compression: "none"}, g.Record(schema, 9))
		f.Add(withoutChecksums(data), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte, way uint8) { _ = survive(t, data, int(way)) })
}

func TestEveryFlippedBit(t *testing.T) {
	for _, sample := range damage.Samples(t, "*.parquet") {
		if sample.Name == "long.parquet" { // a seed for fuzzing, which would take as long as all the others
			continue
		}
		t.Run(sample.Name, func(t *testing.T) {
			if err := survive(t, sample.Data, 0); err != nil {
				t.Fatal(err)
			}
			way := 0
			for _, data := range damage.Flips(sample.Data) {
				way++
				_ = damage.Check(t, len(data)+damage.Decompressor, func() error { return survive(t, data, way) })
			}
		})
	}
}

func TestReadRefusals(t *testing.T) {
	good := oneColumn(anInt, 3, pagesOf(oneTwoThree)).bytes()
	withFooter := func(footer object) []byte {
		return crafted{[]object{anInt}, 3, []rawChunk{pagesOf(oneTwoThree)}, footer}.bytes()
	}
	column := func(e object, rows int, pages ...page) []byte { return oneColumn(e, rows, pagesOf(pages...)).bytes() }
	huge := func(c format.Codec) []byte {
		return oneColumn(anInt, 3, compressed(c,
			page{oneTwoThree.header.with(2, math.MaxInt32), binary.AppendUvarint(nil, math.MaxInt32)})).bytes()
	}
	deep := slices.Repeat([]object{group("g", required, 1)}, 100_000)
	bare := primitive("a", repeated, format.Int32)
	for name, c := range map[string]struct {
		data []byte
		kind errs.Kind
		text string
	}{
		"empty":            {nil, errs.Data, "not a Parquet file"},
		"text":             {[]byte("a,b,c\n1,2,3\n4,5,6\n"), errs.Data, "not a Parquet file"},
		"truncated":        {good[:len(good)-9], errs.Data, "truncated"},
		"encrypted footer": {[]byte("PARE........PARE"), errs.Unsupported, "encrypted"},
		"encrypted column": {
			oneColumn(anInt, 3, rawChunk{pages: []page{oneTwoThree}, outer: object{8: object{}}}).bytes(), errs.Unsupported,
			`column "a": it is encrypted`,
		},
		"another file": {
			oneColumn(anInt, 3, rawChunk{pages: []page{oneTwoThree}, outer: object{1: "b.parquet"}}).bytes(), errs.Unsupported,
			"another file",
		},
		"footer length": {[]byte("PAR1....\xff\xff\xff\x7fPAR1"), errs.Data, "footer claims"},
		"a huge list": {
			withFooter(object{4: raw(binary.AppendUvarint([]byte{9, 0xfc}, 100_000_000))}), errs.Data, "footer",
		},
		"a huge string": {
			withFooter(object{6: raw(binary.AppendUvarint([]byte{8}, math.MaxInt32))}), errs.Data, "footer",
		},
		"deep Thrift":   {withFooter(object{20: raw(bytes.Repeat([]byte{0x1c}, 1<<20))}), errs.Data, "footer"},
		"a deep schema": {nested(3, append(deep, anInt), pagesOf(oneTwoThree)).bytes(), errs.Invalid, "nested"},
		"too many children": {
			nested(3, []object{group("g", required, math.MaxInt32), anInt}, pagesOf(oneTwoThree)).bytes(), errs.Data,
			"schema ends",
		},
		"row count": {column(anInt, 4, oneTwoThree), errs.Data, `3 values of column "a"`},
		"checksum": {
			column(anInt, 3, page{oneTwoThree.header.with(4, 1), oneTwoThree.body}), errs.Data,
			`column "a": the file is damaged: the page at offset 4 does not match its CRC`,
		},
		"LZO":         {threeInts(format.LZO, oneTwoThree.body).bytes(), errs.Unsupported, "LZO"},
		"huge snappy": {huge(format.Snappy), errs.Data, "decompress"},
		"huge zstd":   {huge(format.Zstd), errs.Data, "decompress"},
		"huge brotli": {huge(format.Brotli), errs.Data, "decompress"},
		"huge LZ4":    {huge(format.LZ4), errs.Data, "decompress"},
		"huge dictionary": {
			column(aString, 3, dictionaryPage(math.MaxInt32, nil), oneTwoThree), errs.Data, "fewer values",
		},
		"huge page": {
			column(anInt, math.MaxInt32, dataPage(math.MaxInt32, format.Plain)), errs.Data, "fewer values",
		},
		"unknown encoding": {column(anInt, 1, dataPage(1, 30)), errs.Unsupported, "encoding number 30"},
		"no dictionary": {
			column(anInt, 1, dataPage(1, format.RLEDictionary, []byte{1}, runs(0))), errs.Data, "not there",
		},
		"index": {
			column(anInt, 1, dictionaryPage(1, le[int32](1)), dataPage(1, format.RLEDictionary, []byte{1}, runs(1))), errs.Data,
			"index",
		},
		"too many lists": {column(bare, 1, twoLists.pages...), errs.Data, "more rows"},
		"too few lists":  {column(bare, 3, twoLists.pages...), errs.Data, "fewer rows"},
		"a null key": {
			optionalKeys(pagesOf(dataPage(1, format.Plain, levels(0), levels(1)))).bytes(), errs.Data, "null key",
		},
		"INT96": {
			oneColumn(anInt96, 1, yearNineNine).bytes(), errs.Data,
			"year 9999 does not fit the unit ns: choose a coarser one with the option OpenOptions.Int96Unit",
		},
		"a wide timestamp": {oneColumn(wideNanos, 1, pastInt64).bytes(), errs.Data, "OpenOptions.Int96Unit"},
		"a decimal of 77 digits": {
			column(aString.with(6, decimalType).with(8, 77), 1, dataPage(1, format.Plain, byteArrays("1"))), errs.Unsupported,
			"DECIMAL(77,0)",
		},
		"a physical type":       {column(anInt.with(1, 8), 3, oneTwoThree), errs.Data, "valid type"},
		"a negative dictionary": {column(anInt, 3, dictionaryPage(-1, nil), oneTwoThree), errs.Data, "page header"},
		"too few levels": {
			column(anOptional, 3, dataPage(3, format.Plain, levels(1, 1), oneTwoThree.body)), errs.Data, "damaged",
		},
		"a list that never starts": {
			column(bare, 1, dataPage(2, format.Plain, levels(1, 0), levels(1, 1), le[int32](1, 2))), errs.Data, "damaged",
		},
		"nulls in a required column": {
			column(anInt, 3, dataPage(3, format.Plain, le[int32](1, 2))), errs.Data, "fewer values",
		},
		"int8": {
			column(anInt.with(6, 15), 1, dataPage(1, format.Plain, le[int32](300))), errs.Data, "300 does not fit int8",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			size := damage.Allocated(func() {
				var f *File
				if f, err = openBytes(c.data); err == nil {
					_, err = tryRead(t, f, ReadOptions{})
				}
			})
			if err == nil || errs.KindOf(err) != c.kind || !strings.HasPrefix(err.Error(), "test.parquet: ") ||
				!strings.Contains(err.Error(), c.text) {
				t.Errorf("got %v, want kind %d and %q", err, c.kind, c.text)
			}
			if size > 8<<20+40*uint64(len(c.data)) {
				t.Errorf("%d bytes took %d", len(c.data), size)
			}
		})
	}
}

func TestReadWordsBadValuesAsSeamsDoes(t *testing.T) {
	decimal := anInt.with(6, decimalType).with(7, 1).with(8, 2)
	indices := dataPage(5, format.RLEDictionary, []byte{1}, runs(0, 0, 0, 0, 1))
	for _, c := range []struct {
		element   object
		good, bad []byte
		text      string
	}{
		{decimal, le[int32](-99), le[int32](-100), "-10.0 does not fit DECIMAL(2,1)"},
		{
			anInt.with(6, timeMillisType), le[int32](0), le[int32](86_400_000),
			"the time 86400000 ms is outside the day (0 to 86399999)",
		},
		{aString, byteArrays("é"), byteArrays("\xc3"), `"\xc3" is not valid UTF-8`},
	} {
		for _, pages := range []rawChunk{
			pagesOf(dataPage(5, format.Plain, bytes.Repeat(c.good, 4), c.bad)),
			pagesOf(dictionaryPage(2, slices.Concat(c.good, c.bad)), indices),
		} {
			f := testenv.Must(openBytes(oneColumn(c.element, 5, pages).bytes()))
			for _, opts := range []ReadOptions{
				{}, {Strings: Views, BatchRows: 3}, {Strings: Native},
				{Filter: &RowFilter{Keep: everyThird}}, {Filter: &RowFilter{Keep: everyThird, Columns: []int{0}}},
			} {
				if _, err := tryRead(t, f, opts); err == nil || err.Error() != `test.parquet: column "a", row 4: `+c.text {
					t.Errorf("%+v: got %v, want %s", opts, err, c.text)
				}
			}
		}
	}
}

type failingReader struct {
	data []byte
	err  error
}

func (r *failingReader) ReadAt(p []byte, at int64) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	return bytes.NewReader(r.data).ReadAt(p, at)
}

func TestReadReportsFaultsOfItsSource(t *testing.T) {
	r := &failingReader{data: oneColumn(anInt, 3, pagesOf(oneTwoThree)).bytes()}
	f := testenv.Must(Open(r, int64(len(r.data)), OpenOptions{}))
	r.err = errors.New("the disk is gone")
	if _, err := tryRead(t, f, ReadOptions{}); !errors.Is(err, r.err) || errs.KindOf(err) != errs.IO {
		t.Errorf("got %v", err)
	}
	r.data, r.err = r.data[:10], nil
	if _, err := tryRead(t, f, ReadOptions{}); errs.KindOf(err) != errs.Data {
		t.Errorf("a file that shrank gave %v", err)
	}
	// The footer alone has the number of rows.
	if rows := readRows(t, f, ReadOptions{Columns: [][]string{}}); len(rows) != 3 {
		t.Errorf("got %d rows", len(rows))
	}
}
