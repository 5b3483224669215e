//go:build cgo

package capi

import (
	"fmt"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/seams"
)

func TestRandomRecords(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := arrowtest.New(seed)
			g.Exotic = seed%2 == 0
			roundTrip(t, g.Record(g.Schema(), g.IntN(40)))
		})
	}
}

func nodes(a *cArray) []*cArray {
	all := []*cArray{a}
	for _, child := range unsafe.Slice(a.children, a.n_children) {
		all = append(all, nodes(child)...)
	}
	if a.dictionary != nil {
		all = append(all, nodes(a.dictionary)...)
	}
	return all
}

// FuzzImport damages one node of a batch. The C interface gives no buffer sizes, so only damage that
// an importer can detect is fair: nothing here claims more memory than exists.
func FuzzImport(f *testing.F) {
	for seed := range uint64(300) {
		f.Add(seed, uint8(seed/6), uint8(seed), uint8(seed/3))
	}
	f.Fuzz(func(t *testing.T, seed uint64, node, damage, amount uint8) {
		g := arrowtest.New(seed)
		g.Exotic = true
		schema, values := exported(t, g.Record(g.Schema(), g.IntN(20)))
		all := nodes(values)
		a := all[int(node)%len(all)]
		length, count := (*int64)(unsafe.Pointer(&a.length)), (*int64)(unsafe.Pointer(&a.n_buffers))
		switch damage % 6 {
		case 0:
			*length -= int64(amount)
		case 1:
			*count = int64(amount) % 3
		case 2:
			a.null_count = -1
		case 3:
			a.null_count = 0
		case 4:
			a.offset = -1
		case 5:
			if *count > 0 {
				buffers(a)[int64(amount)%*count] = nil
			}
		}
		rec, err := imported(schema, values)
		if err == nil {
			defer rec.Release()
			err = seams.Validate(rec, 0)
		}
		if err != nil {
			require.Equal(t, errs.Data, errs.KindOf(err), err)
			return
		}
		// What was accepted must be safe to read in full.
		require.Len(t, arrowtest.Rows(rec), int(rec.NumRows()))
	})
}
