package spell

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Speller writes values whose text may be long. The zero value is ready to use.
type Speller struct {
	// Watch, if set, is given the buffer before each item of a nested value and each part of a long text. It returns
	// the buffer, which it may move to make room, or panics to give up.
	Watch func(dst []byte) []byte
}

// partBytes is how much of a long text is written between two calls of Watch.
const partBytes = 48 << 10

func (sp Speller) watch(dst []byte) []byte {
	if sp.Watch == nil {
		return dst
	}
	return sp.Watch(dst)
}

// inParts appends what f makes of each part of s. A part may end inside a character.
func (sp Speller) inParts(dst, s []byte, f func(dst, part []byte) []byte) []byte {
	for len(s) > partBytes {
		dst = f(sp.watch(dst), s[:partBytes])
		s = s[partBytes:]
	}
	return f(dst, s)
}

// Formatter is that of the zero Speller.
func Formatter(v *column.Vector) Appender { return Speller{}.Formatter(v) }

// AppendJSON is that of the zero Speller.
func AppendJSON(dst []byte, v *column.Vector, row int) []byte {
	return Speller{}.AppendJSON(dst, v, row)
}

// AppendJSONString is that of the zero Speller.
func AppendJSONString(dst, s []byte) []byte { return Speller{}.AppendJSONString(dst, s) }

// AppendCompactJSON is that of the zero Speller.
func AppendCompactJSON(dst []byte, text string) []byte { return Speller{}.AppendCompactJSON(dst, text) }

// Start returns the first size bytes of a row's text, or all of it if it is shorter, without writing much more.
func Start(v *column.Vector, row, size int) (text []byte) {
	enough := errs.New(errs.Internal, "the text is long enough")
	defer func() {
		if raised := recover(); raised != nil && raised != any(enough) {
			panic(raised)
		}
		text = text[:min(len(text), size)]
	}()
	sp := Speller{Watch: func(dst []byte) []byte {
		if len(dst) >= size {
			text = dst
			panic(enough)
		}
		return dst
	}}
	return sp.Formatter(v)(nil, row)
}
