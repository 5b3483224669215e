package bridge_test

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// In these tests the partition k=27 lies in the middle of the listing, and gets no rows.
const partitionsAround = 40

func TestAnAppendFindsAMismatchInAnyPartition(t *testing.T) {
	for _, odd := range []string{"d/k=27/odd.parquet", "d/k=27/deeper=1/odd.parquet"} {
		s := onDisk(t)
		s.export(noise(20*partitionsAround, partitionsAround), "d", byKey(bridge.Create))
		s.putParquet(odd, oneValue(arrow.BinaryTypes.String, `"x"`))
		require.ErrorContains(t, s.try(pairs("x1"), "d", byKey(bridge.Append)), "odd.parquet does not match")
		require.NoDirExists(t, s.base+"d/k=x")
	}
}

func TestANewPartitionIsAsPrivateAsAnyOldOne(t *testing.T) {
	s := onDisk(t)
	s.export(noise(20*partitionsAround, partitionsAround), "d", byKey(bridge.Create))
	require.NoError(t, os.Chmod(s.base+s.fileIn("d/k=27"), 0o600))
	require.NoError(t, os.Chmod(s.base+"d/k=27", 0o700))

	s.export(pairs("x1"), "d", byKey(bridge.Append))
	require.EqualValues(t, 0o700, testenv.Must(os.Stat(s.base+"d/k=x")).Mode().Perm())
	require.EqualValues(t, 0o600, testenv.Must(os.Stat(s.base+s.fileIn("d/k=x"))).Mode().Perm())
}

// fileIn returns the name of a directory's first file, below the site.
func (s site) fileIn(dir string) string {
	names := s.names()
	return names[slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, dir+"/") })]
}

// appendTwice leaves a dataset that this process has read, at a time when it could trust what it found.
func (s site) appendTwice() {
	const clockTick = 11 * time.Millisecond
	s.export(pairs("a1 b2 c3"), "d", byKey(bridge.Append))
	time.Sleep(clockTick)
	s.export(pairs("d4"), "d", byKey(bridge.Append))
}

func TestAnAppendNoticesWhatChangedSinceTheLast(t *testing.T) {
	text := func() array.RecordReader { return oneValue(arrow.BinaryTypes.String, `"x"`) }
	for name, c := range map[string]struct {
		change  func(site)
		refusal string
	}{
		"added file":      {func(s site) { s.putParquet("d/k=b/odd.parquet", text()) }, "odd.parquet does not match"},
		"added partition": {func(s site) { s.putParquet("d/j=1/odd.parquet", text()) }, "odd.parquet does not match"},
		"rewritten file":  {func(s site) { s.putParquet(s.fileIn("d/k=b"), text()) }, "whose file k=b/"},
		"other format":    {func(s site) { s.put("d/k=b/odd.csv", "v\n1\n") }, "mixes formats"},
		"table":           {func(s site) { s.put("d/k=b/_delta_log/0.json", "{}") }, "is a Delta table"},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(s site) {
				s.appendTwice()
				c.change(s)
				require.ErrorContains(s, s.try(pairs("e5"), "d", byKey(bridge.Append)), c.refusal)
			})
		})
	}
}

func TestAnAppendNoticesARewriteOfTheSameSize(t *testing.T) {
	s := onDisk(t)
	s.appendTwice()
	fields := pairSchema.Fields()
	fields[1].Name = "w"
	other := arrow.NewSchema(fields, nil)
	s.export(stream(other, fromJSON(other, `[{"k": "b", "w": 2}]`)), "other", byKey(bridge.Create))
	rewritten := testenv.Must(os.ReadFile(s.base + s.fileIn("other/k=b")))
	old := s.base + s.fileIn("d/k=b")
	require.Len(t, rewritten, int(testenv.Must(os.Stat(old)).Size()))
	require.NoError(t, os.WriteFile(old, rewritten, 0o666))
	require.ErrorContains(t, s.try(pairs("e5"), "d", byKey(bridge.Append)), "whose file k=b/")
}

func TestAnAppendNoticesAFileThatHasBecomePrivate(t *testing.T) {
	s := onDisk(t)
	s.appendTwice()
	require.NoError(t, os.Chmod(s.base+s.fileIn("d/k=b"), 0o600))
	s.export(pairs("e5"), "d", byKey(bridge.Append))
	require.EqualValues(t, 0o600, testenv.Must(os.Stat(s.base+s.fileIn("d/k=e"))).Mode().Perm())
}

// meanwhile returns a source after whose last row another program does something.
func meanwhile(words string, do func()) array.RecordReader {
	return &hooked{RecordReader: pairs(words), end: func() error {
		do()
		return nil
	}}
}

func TestAnAppendWritesIntoNoTableThatAppearsWhileItRuns(t *testing.T) {
	for _, marker := range []string{"_delta_log/0.json", "metadata/version-hint.text", "k=b/_delta_log/0.json"} {
		for _, partitions := range []int{2, partitionsAround} {
			s := onDisk(t)
			s.export(noise(20*partitions, partitions), "d", byKey(bridge.Create))
			source := meanwhile("b5 x5", func() { s.put("d/"+marker, "1") })
			require.ErrorContains(t, s.try(source, "d", byKey(bridge.Append)), "only a commit in its own format")
			require.NoDirExists(t, s.base+"d/k=x")
		}
	}
}

func TestAnAppendDeletesASummaryThatAppearsWhileItRuns(t *testing.T) {
	s := onDisk(t)
	s.export(noise(20*partitionsAround, partitionsAround), "d", byKey(bridge.Create))
	s.export(meanwhile("x5", func() { s.put("d/_metadata", "PAR1") }), "d", byKey(bridge.Append))
	require.NoFileExists(t, s.base+"d/_metadata")
}

func TestAPartitionIsReplacedWithWhatItGainsMeanwhile(t *testing.T) {
	s := onDisk(t)
	s.appendTwice()
	source := meanwhile("b5", func() {
		for _, dir := range []string{"k=b", "k=%62", "k=c"} {
			s.putParquet("d/"+dir+"/late.parquet", oneValue(arrow.PrimitiveTypes.Int64, "9"))
		}
	})
	s.export(source, "d", byKey(bridge.ReplacePartitions))
	require.Equal(t, "a1 b5 c3 c9 d4", s.read("d"))
}

func TestAPartitionThatAppearsMeanwhileIsReplaced(t *testing.T) {
	s := onDisk(t)
	s.export(noise(20*partitionsAround, partitionsAround), "d", byKey(bridge.Create))
	s.export(noise(20, 1), "other.parquet", bridge.Options{})
	arrive := func() {
		require.NoError(t, os.Mkdir(s.base+"d/k=y", 0o755))
		require.NoError(t, os.Rename(s.base+"other.parquet", s.base+"d/k=y/other.parquet"))
	}
	s.export(meanwhile("y5", arrive), "d", byKey(bridge.ReplacePartitions))
	require.NoFileExists(t, s.base+"d/k=y/other.parquet")
}

func TestACopyOfADatasetCanBeAppendedTo(t *testing.T) {
	s := onDisk(t)
	for _, format := range []bridge.Format{bridge.FormatParquet, bridge.FormatCSV} {
		opts := byKey(bridge.Append)
		opts.Format = format
		s.export(pairs("a1 b2"), string(format), opts)
		require.NoError(t, os.CopyFS(s.base+"copy-"+string(format), os.DirFS(s.base+string(format))))
		s.export(pairs("c3"), "copy-"+string(format), opts)
	}
	require.Equal(t, "a1 b2 c3", s.read("copy-parquet"))
}

// opening counts the data files that are opened in a store.
type opening struct {
	storage.Store
	count *atomic.Int64
}

func (o opening) Open(ctx context.Context, path string) (storage.File, error) {
	o.count.Add(1)
	return o.Store.Open(ctx, path)
}

func TestAnAppendReadsOneFooter(t *testing.T) {
	everywhere(t, func(s site) {
		s.appendTwice()
		var opened atomic.Int64
		access := s.config.Access()
		access.Factory = func(path string) (storage.Store, error) {
			store, err := s.config.Access().Factory(path)
			return opening{store, &opened}, err
		}
		opts := byKey(bridge.Append).OnBehalfOf(publish.Caller{Access: access})
		_, err := bridge.Export(s.Context(), pairs("e5"), s.base+"d", opts)
		require.NoError(s, err)
		require.EqualValues(s, 1, opened.Load())
	})
}

func TestAnAppendSendsAsManyRequestsToALargerDataset(t *testing.T) {
	var requests atomic.Int64
	count := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	}
	s := site{t, s3test.Fake(t, count), "s3://lake/top/"}
	s.config.S3.Lease = time.Hour // no heartbeat disturbs the count
	sent := map[string]int64{}
	for dest, words := range map[string]string{"small": "a1", "large": "a1 b22 c333 d4444 e55555 f6 g7 h8"} {
		s.export(pairs(words), dest, byKey(bridge.Create))
		requests.Store(0)
		s.export(pairs("z9"), dest, byKey(bridge.Append))
		sent[dest] = requests.Load()
	}
	t.Log(sent)
	require.Equal(t, sent["small"], sent["large"])
}
