package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const corpusRows = 1 << 20

// corpus is a generated column, with a word to search it for.
type corpus struct {
	name, needle string
	values       *column.Vector
}

// word returns a made-up word of two to six syllables.
func word(rng *rand.Rand) string {
	var b strings.Builder
	for range 2 + rng.IntN(3) + rng.IntN(3) {
		b.WriteByte("bcdfghklmnprstvw"[rng.IntN(16)])
		b.WriteByte("aeiou"[rng.IntN(5)])
		if rng.IntN(3) == 0 {
			b.WriteByte("nrst"[rng.IntN(4)])
		}
	}
	return b.String()
}

// corpora returns the same columns on every run. The last has only values that fit inside a view.
func corpora() []corpus {
	rng := rand.New(rand.NewPCG(1, 2))
	generate := func(name, needle string, value func() string) corpus {
		values := make([]string, corpusRows)
		for i := range values {
			values[i] = value()
		}
		return corpus{name: name, needle: needle, values: column.Strings(column.Of(column.String), values...)}
	}
	roots := []string{"/usr/share", "/usr/lib", "/var/lib", "/home/data", "/opt/apps", "/srv/files"}
	return []corpus{
		generate("words", "ran", func() string { return word(rng) }),
		generate("paths", "/ran", func() string {
			return fmt.Sprintf("%s/%s/%s/%s.txt", roots[rng.IntN(len(roots))], word(rng), word(rng), word(rng))
		}),
		generate("URLs", "/ran", func() string {
			return fmt.Sprintf("https://www.%s.example/%s/%s?session=%016x", word(rng), word(rng), word(rng), rng.Uint64())
		}),
		generate("country codes", "E", func() string {
			return string([]byte{'A' + byte(rng.IntN(15)), 'A' + byte(rng.IntN(15))})
		}),
	}
}
