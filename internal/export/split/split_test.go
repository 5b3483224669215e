package split

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// recorder checks that each partition gets exactly its rows, in order.
type recorder struct {
	t              *testing.T
	want           map[string][]int64
	opened         map[string]int
	open, mostOpen int
}

type recorded struct {
	*recorder
	dir string
}

func (r *recorder) create(dir string) Output {
	r.open++
	r.opened[dir]++
	r.mostOpen = max(r.mostOpen, r.open)
	return recorded{r, dir}
}

func (r recorded) Close() error { r.open--; return nil }

func (r recorded) Write(b *column.Batch) error {
	for i, row := range column.Values[int64](b.Cols[0]) {
		if len(r.want[r.dir]) == 0 || r.want[r.dir][0] != row || b.Cols[1].Text(i) != label(row) {
			r.t.Fatalf("%s got row %d, %q, out of turn", r.dir, row, b.Cols[1].Text(i))
		}
		r.want[r.dir] = r.want[r.dir][1:]
	}
	return nil
}

func label(row int64) string { return fmt.Sprint("longer than a view ", row) }

func TestEveryOrderIsSplitWithFewFilesOpen(t *testing.T) {
	const rows = 60_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name    string
		buffer  int64
		key     func(row int) int
		spills  bool
		mostPer int
	}{
		{"few", 200 << 10, func(int) int { return random.IntN(5) }, false, 1},
		{"sorted", 200 << 10, func(row int) int { return row / 70 }, false, 1},
		{"random in memory", 1 << 30, func(int) int { return random.IntN(10_000) }, false, 1},
		{"random", 200 << 10, func(int) int { return random.IntN(10_000) }, true, 1},
		{"random, buckets too large", 8 << 10, func(int) int { return random.IntN(10_000) }, true, 1},
		{"few, then many", 200 << 10, func(row int) int { return random.IntN(3 + row/20_000*500) }, true, 1},
		{"sorted thrice", 200 << 10, func(row int) int { return row % 20_000 / 100 }, true, 2},
		{"skewed", 20 << 10, func(int) int { return random.IntN(2) * random.IntN(5000) }, true, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, spills := t.TempDir(), 0
			r := &recorder{t: t, want: map[string][]int64{}, opened: map[string]int{}}
			s := New(t.Context(), Config{
				Keys: []column.Field{
					{Name: "a", Type: column.Of(column.Int64)},
					{Name: "b", Type: column.Of(column.String)},
				},
				Create: r.create,
				Scratch: func() (localfs.FS, string) {
					spills++
					return localfs.OS, filepath.Join(dir, fmt.Sprint(spills))
				},
				BufferBytes: c.buffer,
			})
			for lo := 0; lo < rows; lo += 1000 {
				var as, numbers []int64
				var bs, labels []string
				for row := lo; row < lo+1000; row++ {
					key := c.key(row)
					a, b := int64(key/3), []string{"", "x", "past-a-word"}[key%3]
					as = append(as, a)
					bs = append(bs, b)
					numbers = append(numbers, int64(row))
					labels = append(labels, label(int64(row)))
					name := fmt.Sprintf("a=%d/b=%s", a, b)
					r.want[name] = append(r.want[name], int64(row))
				}
				batch := func(ints []int64, texts []string) *column.Batch {
					return &column.Batch{Len: len(ints), Cols: []*column.Vector{
						column.New(column.Of(column.Int64), ints, nil),
						column.Strings(column.Of(column.String), texts...),
					}}
				}
				require.NoError(t, s.Add(batch(as, bs), batch(numbers, labels)))
			}
			require.NoError(t, s.Finish())
			s.Close()
			for name, left := range r.want {
				if len(left) > 0 || r.opened[name] > c.mostPer {
					t.Fatalf("%s lacks %d rows, and was opened %d times", name, len(left), r.opened[name])
				}
			}
			require.Zero(t, r.open)
			require.LessOrEqual(t, r.mostOpen, DefaultMaxOpen)
			require.Equal(t, c.spills, spills > 0)
			left, _ := os.ReadDir(dir)
			require.Empty(t, left)
		})
	}
}
