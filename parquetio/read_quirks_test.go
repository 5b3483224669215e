package parquetio

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func streamed[W io.WriteCloser](open func(io.Writer) W, data []byte) []byte {
	var out bytes.Buffer
	w := open(&out)
	testenv.Must(w.Write(data))
	testenv.Must(0, w.Close())
	return out.Bytes()
}

func be32(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// lz4Block stores fewer than 15 bytes as literals.
func lz4Block(data []byte) []byte { return append([]byte{byte(len(data) << 4)}, data...) }

func hadoopBlock(data []byte) []byte { return append(be32(len(data)+1), lz4Block(data)...) }

func int96(day int32, nanos int64) []byte { return append(le(nanos), le(day)...) }

var (
	anInt      = primitive("a", required, format.Int32)
	anOptional = primitive("a", optional, format.Int32)
	aString    = primitive("a", required, format.ByteArray).with(6, utf8Type)
	anInt96    = primitive("a", required, format.Int96)
	wideNanos  = primitive("a", required, format.FixedLenByteArray).with(2, 12).with(10,
		object{8: object{1: true, 2: object{3: object{}}}})
	pastInt64    = pagesOf(dataPage(1, format.Plain, le[int64](0), le[int32](1)))
	oneTwoThree  = dataPage(3, format.Plain, le[int32](1, 2, 3))
	sparkFooter  = object{5: []any{object{1: "org.apache.spark.version", 2: "3.5.0"}}}
	yearNineNine = pagesOf(dataPage(1, format.Plain, int96(5373484, 86_399_999_999_000)))
)

func compressed(c format.Codec, pages ...page) rawChunk {
	return rawChunk{pages: pages, meta: object{4: int(c)}}
}

func threeInts(c format.Codec, body ...[]byte) crafted {
	return oneColumn(anInt, 3, compressed(c, oneTwoThree.stored(slices.Concat(body...))))
}

func nested(rows int, schema []object, chunks ...rawChunk) crafted {
	return crafted{schema: schema, rows: rows, chunks: chunks}
}

// twoLists holds [1, 2] and [] under a required list, whatever its form.
var twoLists = pagesOf(dataPage(3, format.Plain, levels(0, 1, 0), levels(1, 1, 0), le[int32](1, 2)))

func v2Page(n int, e format.Encoding, defs []byte, size int, values []byte) page {
	return page{object{1: 3, 2: len(defs) + size, 8: object{1: n, 2: 0, 3: n, 4: int(e), 5: len(defs), 6: 0}},
		append(defs, values...)}
}

func optionalKeys(keys rawChunk) crafted {
	return nested(1, []object{
		group("a", required, 1).with(6, mapType), group("key_value", repeated, 2),
		primitive("key", optional, format.Int32), primitive("value", required, format.Int32),
	}, keys, pagesOf(dataPage(1, format.Plain, levels(0), levels(1), le[int32](8))))
}

// storing returns footer fields whose stored schema gives the column a type.
func storing(t arrow.DataType) object {
	var message bytes.Buffer
	testenv.Must(0, ipc.NewWriter(&message,
		ipc.WithSchema(arrow.NewSchema([]arrow.Field{{Name: "a", Type: t}}, nil))).Close())
	return object{5: []any{object{1: "ARROW:schema", 2: base64.StdEncoding.EncodeToString(message.Bytes())}}}
}

func TestReadQuirks(t *testing.T) {
	body, list := oneTwoThree.body, group("a", required, 1).with(6, listType)
	words := []page{dictionaryPage(2, byteArrays("x", "y")),
		dataPage(3, format.PlainDictionary, []byte{1}, packed(1, 1, 0, 1))}
	lz4Frame := streamed(lz4.NewWriter, body)
	alpVector := slices.Concat([]byte{2, 1, 1, 0}, le[int64](-5), []byte{4}, packed(4, 0, 0, 15)[1:3], le[uint16](1),
		le(math.Pi))
	for name, c := range map[string]struct {
		file       crafted
		kind, rows string
	}{
		"an unknown logical type": {
			oneColumn(anInt.with(10, object{29: object{1: "?"}}), 3, pagesOf(oneTwoThree)), "int32!", "1;2;3",
		},
		"an annotation that does not suit": {oneColumn(anInt.with(6, utf8Type), 3, pagesOf(oneTwoThree)), "int32!", "1;2;3"},
		"ENUM": {
			oneColumn(aString.with(6, enumType), 3, pagesOf(words...)), "utf8!", `"y";"x";"y"`,
		},
		"a stored schema that is no schema": {
			crafted{[]object{anInt}, 3, []rawChunk{pagesOf(oneTwoThree)},
				object{5: []any{object{1: "ARROW:schema", 2: strings.Repeat("BAAA", 40)}}}},
			"int32!", "1;2;3",
		},
		"a V2 page without bytes": {
			oneColumn(anOptional, 2, compressed(format.Snappy, v2Page(2, format.Plain, runs(0, 0), 0, nil))), "int32",
			"null;null",
		},
		"a V2 page and a dictionary that compress nothing": {
			oneColumn(anOptional, 1, compressed(format.Gzip, dictionaryPage(0, nil).stored(streamed(gzip.NewWriter, nil)),
				v2Page(1, format.RLEDictionary, runs(0), 0, streamed(gzip.NewWriter, nil)))), "int32", "null",
		},
		"empty pages and index pages": {
			oneColumn(anInt, 3, pagesOf(dataPage(0, format.Plain), page{object{1: 1, 2: 1}, []byte{7}}, oneTwoThree)), "int32!",
			"1;2;3",
		},
		"gzip members": {
			threeInts(format.Gzip, streamed(gzip.NewWriter, body[:5]), streamed(gzip.NewWriter, body[5:])), "int32!", "1;2;3",
		},
		"bare LZ4":   {threeInts(format.LZ4, lz4Block(body)), "int32!", "1;2;3"},
		"framed LZ4": {threeInts(format.LZ4, lz4Frame), "int32!", "1;2;3"},
		"Hadoop LZ4 frames": {
			threeInts(format.LZ4, be32(5), hadoopBlock(body[:5]), be32(7), hadoopBlock(body[5:])), "int32!", "1;2;3",
		},
		"Hadoop LZ4 blocks": {
			threeInts(format.LZ4, be32(12), hadoopBlock(body[:5]), hadoopBlock(body[5:])), "int32!", "1;2;3",
		},
		"a dictionary offset of 0": {
			oneColumn(aString, 3, rawChunk{pages: words, meta: object{11: 0}}), "utf8!", `"y";"x";"y"`,
		},
		"a chunk size without the dictionary's header": {
			oneColumn(aString, 3, rawChunk{pages: words, meta: object{7: 20}}), "utf8!", `"y";"x";"y"`,
		},
		"a footer field of another type": {
			oneColumn(anInt, 3, rawChunk{pages: []page{oneTwoThree}, meta: object{15: []any{object{1: 5}}}}), "int32!", "1;2;3",
		},
		"a page header longer than any read": {
			oneColumn(anInt, 3, rawChunk{pages: []page{{oneTwoThree.header.with(20, make([]byte, 3<<20)), body}}}), "int32!",
			"1;2;3",
		},
		"indices of no bits": {
			oneColumn(anInt, 3, pagesOf(dictionaryPage(1, le[int32](9)), dataPage(3, format.RLEDictionary, []byte{0, 2, 3}))),
			"int32!", "9;9;9",
		},
		"a last group without its padding": {
			oneColumn(anInt, 2, pagesOf(dictionaryPage(3, body), dataPage(2, format.RLEDictionary, []byte{8, 3, 2, 0}))),
			"int32!", "3;1",
		},
		"a dictionary after plain pages": {
			oneColumn(aString, 7, pagesOf(words[0], words[1], dataPage(1, format.Plain, byteArrays("a long plain value")),
				words[1])),
			"utf8!", `"y";"x";"y";"a long plain value";"y";"x";"y"`,
		},
		"an unused word that is not UTF-8": {
			oneColumn(aString, 1, pagesOf(dictionaryPage(2, byteArrays("x", "\xff")),
				dataPage(1, format.RLEDictionary, []byte{1}, runs(0)))), "utf8!", `"x"`,
		},
		"BIT_PACKED levels": {
			nested(3, []object{group("a", optional, 1), primitive("b", optional, format.Int32)},
				pagesOf(page{object{1: 0, 2: 5, 5: object{1: 3, 2: 0, 3: 4, 4: 4}},
					append([]byte{0b10_01_00_00}, le[int32](7)...)})),
			"struct<b int32>", "{7};{null};null",
		},
		"ALP": {
			oneColumn(primitive("a", required, format.Double), 3,
				pagesOf(dataPage(3, format.ALP, []byte{0, 0, 10}, le[int32](3, 4), alpVector))),
			"float64!", "-0.5;3.141592653589793;1",
		},
		"a padded decimal": {
			oneColumn(aString.with(6, decimalType).with(7, 0).with(8, 5), 2,
				pagesOf(dataPage(2, format.Plain, byteArrays(strings.Repeat("\xff", 40), "\x01\x00")))),
			"decimal(5, 0)!", "-1;256",
		},
		"a timestamp of twelve bytes": {
			oneColumn(wideNanos, 2, pagesOf(dataPage(2, format.Plain, le[int64](-5), le[int32](-1), le[int64](7),
				le[int32](0)))),
			"timestamp[ns, tz=UTC]!", "-5;7",
		},
		"a timedelta of fastparquet": {
			crafted{[]object{primitive("a", required, format.Int64).with(6, 8)}, 1,
				[]rawChunk{pagesOf(dataPage(1, format.Plain, le[int64](-1)))},
				object{5: []any{object{1: "pandas",
					2: `{"columns": [{"field_name": "a", "metadata": null, "pandas_type": "timedelta64"}]}`}}}},
			"duration[us]!", "-1us",
		},
		"a categorical of fastparquet": {
			crafted{[]object{aString}, 3, []rawChunk{pagesOf(words...)},
				object{5: []any{object{1: "pandas",
					2: `{"columns": [{"field_name": "a", "metadata": {"ordered": true}, "pandas_type": "categorical"}]}`}}}},
			"dictionary<values=utf8, , ordered=true>!", `"y";"x";"y"`,
		},
		"a geometry": {
			oneColumn(aString.with(10, object{17: object{1: "srid:5070"}}).with(6, -1), 3, pagesOf(words...)), "binary!",
			`"y";"x";"y"`,
		},
		"a variant": {
			nested(3, []object{group("a", required, 2).with(10, object{16: object{}}), aString.with(4, "metadata").with(6, -1),
				anInt.with(4, "typed_value")},
				pagesOf(words...), pagesOf(oneTwoThree)),
			"struct<metadata binary!><typed_value int32!>!", `{"y" 1};{"x" 2};{"y" 3}`,
		},
		"a map without values": {
			nested(2, []object{list.with(6, mapType), group("key_value", repeated, 1), anInt}, twoLists), "list< int32!>!",
			"[1 2];[]",
		},
		"a page of nulls between others": {
			oneColumn(anOptional, 4, pagesOf(dataPage(1, format.Plain, levels(1), le[int32](1)),
				dataPage(2, format.Plain, levels(0, 0)),
				dataPage(1, format.Plain, levels(1), le[int32](2)))), "int32", "1;null;null;2",
		},
		"sorting columns, and a chunk's key without a value": {
			crafted{[]object{anInt}, 3, []rawChunk{pagesOf(oneTwoThree)}, object{4: []any{object{
				1: []any{object{3: object{4: 0, 5: 3, 7: len(oneTwoThree.bytes()), 8: []any{object{1: "k"}}, 9: 4}}},
				3: 3, 4: []any{object{1: 0, 2: true, 3: true}},
			}}}}, "int32!", "1;2;3",
		},
		"INT96 from Spark": {
			crafted{[]object{anInt96}, 1, []rawChunk{yearNineNine}, sparkFooter},
			"timestamp[us, tz=UTC]!", "253402300799999999",
		},
		"INT96 at the ends of nanoseconds": {
			oneColumn(anInt96, 2, pagesOf(dataPage(2, format.Plain, int96(2440588-106752, 763_145_224_192),
				int96(2440588+106751, 85_636_854_775_807)))),
			"timestamp[ns]!", "-9223372036854775808;9223372036854775807",
		},
		"a bare repeated value": {
			nested(2, []object{primitive("a", repeated, format.Int32)}, twoLists), "list< int32!>!", "[1 2];[]",
		},
		"a two-level list": {
			nested(2, []object{list, primitive("e", repeated, format.Int32)}, twoLists), "list< int32!>!", "[1 2];[]",
		},
		"a list of array": {
			nested(2, []object{list, group("array", repeated, 1), anInt}, twoLists), "list< struct<a int32!>!>!", "[{1} {2}];[]",
		},
		"a list of tuple": {
			nested(2, []object{list, group("a_tuple", repeated, 1), anInt}, twoLists), "list< struct<a int32!>!>!",
			"[{1} {2}];[]",
		},
		"a list with any names": {
			nested(2, []object{list, group("bag", repeated, 1), anInt}, twoLists), "list< int32!>!", "[1 2];[]",
		},
		"a list of two fields": {
			nested(2, []object{list, group("e", repeated, 2), anInt, anInt.with(4, "b")}, twoLists, twoLists),
			"list< struct<a int32!><b int32!>!>!", "[{1 1} {2 2}];[]",
		},
		"a list of a repeated field": {
			nested(1, []object{list, group("e", repeated, 1), primitive("b", repeated, format.Int32)},
				pagesOf(dataPage(3, format.Plain, levels(0, 2, 1), levels(2, 2, 1), le[int32](1, 2)))),
			"list< struct<b list< int32!>!>!>!", "[{[1 2]} {[]}]",
		},
		"a fixed size that the file does not bear out": {
			crafted{[]object{primitive("a", repeated, format.Int32)}, 2, []rawChunk{twoLists},
				storing(arrow.FixedSizeListOf(1<<27, arrow.PrimitiveTypes.Int32))},
			"list< int32!>!", "[1 2];[]",
		},
		"a row across pages": {
			nested(2, []object{primitive("a", repeated, format.Int32)},
				pagesOf(dataPage(1, format.Plain, levels(0), levels(1), le[int32](1)),
					dataPage(1, format.Plain, levels(1), levels(1), le[int32](2)),
					dataPage(2, format.Plain, levels(1, 0), levels(1, 0), le[int32](3)))),
			"list< int32!>!", "[1 2 3];[]",
		},
		"MAP_KEY_VALUE for MAP": {
			nested(2, []object{list.with(6, mapKeyValueType), group("map", repeated, 2), anInt, anInt.with(4, "b")}, twoLists,
				twoLists),
			"map<int32!, int32!>!", "[{1 1} {2 2}];[]",
		},
		"optional map keys": {
			optionalKeys(pagesOf(dataPage(1, format.Plain, levels(0), levels(2), le[int32](7)))), "map<int32!, int32!>!",
			"[{7 8}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := openBytes(c.file.bytes())
			if err != nil {
				t.Fatal(err)
			}
			if got := spell(f.Schema().Field(0)); got != c.kind {
				t.Errorf("got %s, want %s", got, c.kind)
			}
			sameInEveryWay(t, f, strings.Split(c.rows, ";"))
			if data := c.file.bytes(); len(data) < 1000 {
				damageAtRandom(t, data, 60)
			}
		})
	}
}

func TestReadInt96InAChosenUnit(t *testing.T) {
	data := oneColumn(anInt96, 1, yearNineNine).bytes()
	for unit, want := range map[string]string{"s": "253402300799", "ms": "253402300799999", "us": "253402300799999999"} {
		f := testenv.Must(Open(bytes.NewReader(data), int64(len(data)), OpenOptions{Int96Unit: unit}))
		if got := readRows(t, f, ReadOptions{}); got[0] != want || spell(f.Schema().Field(0)) != "timestamp["+unit+"]!" {
			t.Errorf("%s: got %v of %v, want %s", unit, got, f.Schema(), want)
		}
	}
	data = oneColumn(wideNanos, 1, pastInt64).bytes()
	got := readRows(t, testenv.Must(Open(bytes.NewReader(data), int64(len(data)), OpenOptions{Int96Unit: "us"})),
		ReadOptions{})
	if got[0] != "18446744073709551" {
		t.Errorf("2^64 ns gave %v us", got)
	}
	_, err := Open(bytes.NewReader(data), int64(len(data)), OpenOptions{Int96Unit: "day"})
	if errs.KindOf(err) != errs.Invalid {
		t.Errorf("an unknown unit gave %v", err)
	}
}

func TestReadLargePagesThatCompressWell(t *testing.T) {
	value := strings.Repeat("x", 70<<20) // past arrow-go's limit for a page
	big := dataPage(1, format.Plain, byteArrays(value))
	for codec, body := range map[format.Codec][]byte{
		format.Gzip: streamed(func(w io.Writer) *gzip.Writer { return testenv.Must(gzip.NewWriterLevel(w, gzip.BestSpeed)) },
			big.body),
		// A streamed frame states no size.
		format.Zstd: streamed(func(w io.Writer) *zstd.Encoder { return testenv.Must(zstd.NewWriter(w)) }, big.body),
	} {
		f := testenv.Must(openBytes(oneColumn(aString, 1, compressed(codec, big.stored(body))).bytes()))
		r := testenv.Must(f.Read(t.Context(), ReadOptions{Strings: Views}))
		if !r.Next() || r.RecordBatch().Column(0).(*array.StringView).Value(0) != value {
			t.Errorf("%v: the value differs, with the error %v", codec, r.Err())
		}
		r.Release()
	}
}

func TestReadALPFromArrowGo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var (
		singles []float32
		doubles []float64
		want    []string
	)
	for i := range 5000 {
		v := []float64{float64(r.IntN(2e6)-1e6) / 100, r.NormFloat64(), math.NaN(),
			math.Copysign(0, -1)}[max(0, r.IntN(60)-56)]
		singles, doubles = append(singles, float32(v)), append(doubles, v)
		want = append(want, fmt.Sprint(singles[i], " | ", v))
	}
	root := schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{
		schema.NewFloat32Node("f", parquet.Repetitions.Required, -1),
		schema.NewFloat64Node("d", parquet.Repetitions.Required, -1),
	}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.ALP), parquet.WithALPEncoding(true))))
	g := testenv.Must(w.AppendRowGroupChecked())
	testenv.Must(testenv.Must(g.NextColumn()).(*file.Float32ColumnChunkWriter).WriteBatch(singles, nil, nil))
	testenv.Must(testenv.Must(g.NextColumn()).(*file.Float64ColumnChunkWriter).WriteBatch(doubles, nil, nil))
	testenv.Must(0, w.Close())
	f := testenv.Must(openBytes(out.Bytes()))
	if c := f.RowGroups()[0].Columns[1]; !slices.Contains(c.Encodings, "ALP") {
		t.Fatalf("the column is %+v", c)
	}
	sameInEveryWay(t, f, want)
	damageAtRandom(t, out.Bytes(), 40)
}
