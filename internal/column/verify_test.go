package column

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMalformedVectorsAreFound(t *testing.T) {
	text := Of(String)
	numbers := New(Of(Int32), []int32{1, 2}, nil)
	long := Strings(text, "longer than a view holds").ToViews()
	for want, v := range map[string]*Vector{
		"validity is too short":      New(Of(Int8), make([]int8, 9), Bitmap{0xff}),
		"does not have that layout":  {Type: Of(Int64), Layout: AsArrow},
		"4 bytes of data":            {Type: Of(Int64), Len: 1, Data: make([]byte, 4)},
		"its constant has 2 rows":    {Type: Of(Int32), Len: 5, Layout: Const, Base: numbers},
		"has the code 1":             NewDict(text, []int32{1}, Strings(text, "a"), nil),
		"points outside its buffers": NewViews(text, long.Views(), nil, nil),
		"offset 1 is 3":              NewStrings(text, []int32{0, 3}, []byte("ab"), nil),
		"offset 2 is 1":              NewList(ListOf(Of(Int32)), []int32{0, 2, 1}, numbers, nil),
		"child 0 has 2 rows":         NewNested(ArrayOf(Of(Int32), 3), 1, []*Vector{numbers}, nil),
	} {
		require.ErrorContains(t, v.fault(), want)
	}
	require.NoError(t, long.fault())
}
