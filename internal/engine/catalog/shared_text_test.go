package catalog

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// spilledText returns a spilled table with so many segments, each with about 1 MiB of text.
func spilledText(t *testing.T, catalog *Catalog, segments int) Table {
	table := &Entry{Fields: []column.Field{{Type: text}}}
	values := column.Strings(text, strings.Repeat("x", 1000)).Repeat(0, 1000)
	for range segments {
		table.Segments = append(table.Segments, stored(&column.Batch{Cols: []*column.Vector{values}, Len: 1000})...)
	}
	catalog.tables.add(table.Segments)
	spillAll(t, catalog.tables)
	return Table{Entry: table}
}

// sharedSegments scans a table, and counts the segments whose text an operator would neither copy nor count.
func sharedSegments(t *testing.T, table Table) (shared int) {
	scan := testenv.Must(table.Scan(t.Context(), source.Request{Columns: []source.Path{{0}}, Output: 1, Limit: -1}))
	for part := testenv.Must(scan.Next()); part != nil; part = testenv.Must(scan.Next()) {
		v := testenv.Must(part.Next()).Cols[0]
		require.Same(t, v, v.Compact(), "a whole column is never copied")
		if v.Held {
			shared++
		}
	}
	return shared
}

func TestAScanSharesTheTextThatStaysCached(t *testing.T) {
	const limit = 32 * mebibyte

	t.Run("under the default limit", func(t *testing.T) {
		catalog := limited(limit, &processMemory{limit: limit})
		fitting := spilledText(t, catalog, 14)
		require.Equal(t, 14, sharedSegments(t, fitting), "while the cache fills")
		require.Equal(t, 14, sharedSegments(t, fitting), "from the cache")
		larger := spilledText(t, catalog, 20)
		defer runtime.KeepAlive(larger) // or a collection would take its columns out of the cache
		require.Zero(t, sharedSegments(t, larger), "of a table that passes through the cache")
		require.Zero(t, sharedSegments(t, fitting), "while it pushes other columns out")
		require.Equal(t, 14, sharedSegments(t, fitting), "once it is cached again")
	})

	t.Run("under a lowered limit", func(t *testing.T) {
		catalog := limited(limit, &processMemory{limit: 2 * limit})
		require.Equal(t, 3, sharedSegments(t, spilledText(t, catalog, 3)))
		larger := spilledText(t, catalog, 10)
		require.Zero(t, sharedSegments(t, larger))
		require.Equal(t, limit/sharedPart/mebibyte, sharedSegments(t, larger), "from the cache")
	})
}
