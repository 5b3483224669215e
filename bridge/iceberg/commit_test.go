package iceberg_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestAJobFollowsAnotherUnlessTheyConflict(t *testing.T) {
	adds, replaces := byKey(bridge.Append), byKey(bridge.ReplacePartitions)
	repartitions := bridge.Options{Mode: bridge.Overwrite, PartitionBy: []string{"bucket(2", "v)"}}
	for _, c := range []struct {
		name, old     string
		ours          bridge.Options // writes b3
		theirs        bridge.Options
		theirRows     string
		want, refusal string
	}{
		{"two appends", "a1", adds, adds, "b2", "a1 b2 b3", ""},
		{"two appends that create", "", adds, adds, "b2", "b2 b3", ""},
		{"two creations", "", byKey(bridge.Create), adds, "b2", "b2", "created the table"},
		{"append after overwrite", "a1", adds, byKey(bridge.Overwrite), "c2", "b3 c2", ""},
		{"append after new partitioning", "a1", adds, repartitions, "c2", "c2", "changed its partitioning"},
		{"overwrite after append", "a1", byKey(bridge.Overwrite), adds, "c2", "a1 c2", "added"},
		{"another partition", "a1 b1", replaces, replaces, "a2", "a2 b3", ""},
		{"the same partition", "a1 b1", replaces, adds, "b2", "a1 b1 b2", "added"},
		{"upserts of other keys", "a3 c7", upsert(), upsert(), "d7", "b3 d7", ""},
		{"upserts of one file", "a3 a7", upsert(), upsert(), "d7", "a3 d7", "removed"},
		{"upserts of one new key", "a1", upsert(), upsert(), "d3", "a1 d3", "added"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := onDisk(t)
			if c.old != "" {
				s.export(c.old, adds)
			}
			err := s.try(interrupted{pairs("b3"), func() { s.export(c.theirRows, c.theirs) }}, c.ours)
			if c.refusal == "" {
				require.NoError(t, err)
			} else {
				require.Equal(t, errs.Conflict, errs.KindOf(err), err)
				require.ErrorContains(t, err, c.refusal)
			}
			require.Equal(t, c.want, s.read())
		})
	}
}

func TestRacingAppendsAllCount(t *testing.T) {
	const writers, appends = 4, 5
	for _, s := range []site{onDisk(t), {t, s3test.Fake(t, nil), "s3://lake/t"}} {
		var group errgroup.Group
		for w := range writers {
			group.Go(func() (err error) {
				for i := 0; i < appends && err == nil; i++ {
					err = s.try(pairs(fmt.Sprintf("%c%d", 'a'+w, i)), byKey(bridge.Append))
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.Len(t, slices.Compact(strings.Fields(s.read())), writers*appends)
		store := testenv.Must(s.config.Access().StoreOf(s.root))
		hint := testenv.Must(store.ReadFile(t.Context(), s.root+"/metadata/version-hint.text"))
		require.Equal(t, fmt.Sprint(writers*appends), string(hint))
		// Each commit has one data file, one manifest, one list and one metadata file. Lost attempts leave none.
		require.Len(t, s.files(), 4*writers*appends+1)
	}
}

// edit changes the text of the table's first metadata file.
func (s site) edit(old, new string) {
	path := s.root + "/metadata/v1.metadata.json"
	text := string(testenv.Must(os.ReadFile(path)))
	require.Contains(s, text, old)
	require.NoError(s, os.WriteFile(path, []byte(strings.Replace(text, old, new, 1)), 0o600))
}

func TestALongHistoryKeepsFewFilesAndItsOrder(t *testing.T) {
	s := onDisk(t)
	s.export("a0", byKey(bridge.Create))
	s.edit(`"properties":{`, `"properties":{"commit.manifest.min-count-to-merge":"3",`+
		`"write.metadata.previous-versions-max":"2","write.metadata.compression-codec":"gzip",`)
	firstManifest := testenv.Must(filepath.Glob(s.root + "/metadata/*-m0.avro"))[0]
	want := []string{"a0"}
	for i := 1; i < 30; i++ {
		want = append(want, fmt.Sprint("a", i))
		s.export(want[i], byKey(bridge.Append))
	}
	require.Equal(t, want, testenv.Must(s.rows()))
	require.Len(t, testenv.Must(filepath.Glob(s.root+"/metadata/*.gz.metadata.json")), 3)
	require.NoError(t, os.Remove(firstManifest))
	require.Equal(t, want, testenv.Must(s.rows()), "the first manifest should have been merged")
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	s := onDisk(t)
	s.export("a1", byKey(bridge.Create))
	s.export("b2", byKey(bridge.Append))
	snapshots := testenv.Must(format().History(t.Context(), s.config.Access(), s.root))
	paths := testenv.Must(filepath.Glob(s.root + "/metadata/*-m0.avro"))
	paths = append(paths, testenv.Must(filepath.Glob(fmt.Sprint(s.root, "/metadata/snap-", snapshots[1].Number, "*")))...)
	paths = append(paths, s.root+"/metadata/v2.metadata.json")
	require.Len(t, paths, 4)
	for _, path := range paths {
		whole := testenv.Must(os.ReadFile(path))
		// An Avro file's header ends with the same 16 bytes as the file. A cut there leaves valid Avro.
		header := min(bytes.Index(whole, whole[len(whole)-16:])+16, len(whole)-10)
		end := len(whole)
		cuts := []int{0, 3, header / 2, header - 1, header, header + 1, header + 3, end - 17, end - 16, end - 1}
		for _, length := range cuts {
			require.NoError(t, os.WriteFile(path, whole[:length], 0o600))
			_, err := s.rows()
			require.ErrorContains(t, err, path, "cut to %d of %d bytes", length, len(whole))
			require.Equal(t, errs.Data, errs.KindOf(err), err)
		}
		require.NoError(t, os.Remove(path))
		_, err := s.rows()
		require.ErrorContains(t, err, path)
		require.NoError(t, os.WriteFile(path, whole, 0o600))
	}
}

func TestTheHintIsOnlyWhereLookingStarts(t *testing.T) {
	s := onDisk(t)
	s.export("a1", byKey(bridge.Create))
	s.export("b2", byKey(bridge.Append))
	hint := s.root + "/metadata/version-hint.text"
	require.NoError(t, os.WriteFile(hint, []byte("1\n"), 0o600))
	require.Equal(t, "a1 b2", s.read())
	for text, says := range map[string]string{"": "damaged", "0": "damaged", "../x": "damaged", "3": "v3.metadata.json"} {
		require.NoError(t, os.WriteFile(hint, []byte(text), 0o600))
		_, err := s.rows()
		require.ErrorContains(t, err, says)
		require.ErrorContains(t, s.try(pairs("c3"), byKey(bridge.Append)), says)
	}
}

func TestACopiedTableIsReadWhereItIsAndNotWritten(t *testing.T) {
	original, copied := onDisk(t), onDisk(t)
	original.export("a1", byKey(bridge.Create))
	require.NoError(t, os.CopyFS(copied.root, os.DirFS(original.root)))
	require.NoError(t, os.RemoveAll(original.root))
	copied.config.Root = copied.root
	require.Equal(t, "a1", copied.read())
	require.ErrorContains(t, copied.try(pairs("b2"), byKey(bridge.Append)), "is a copy of the table at")
}

func TestTheFileRootConfinesWhatMetadataNames(t *testing.T) {
	outside, s := onDisk(t), onDisk(t)
	outside.export("a1", byKey(bridge.Create))
	require.NoError(t, os.CopyFS(s.root+"/metadata", os.DirFS(outside.root+"/metadata")))
	require.NoError(t, os.Remove(testenv.Must(filepath.Glob(s.root + "/metadata/snap-*"))[0]))
	require.Equal(t, "a1", s.read())
	s.config.Root = s.root
	_, err := s.rows()
	require.Equal(t, errs.Denied, errs.KindOf(err), err)
}

func TestAStateIsStaleOnceAnotherJobCommits(t *testing.T) {
	s := onDisk(t)
	state := func() lake.State {
		target := testenv.Must(format().(lake.Writable).OpenTarget(t.Context(), s.config.Access(), s.root))
		return testenv.Must(target.State(t.Context()))
	}
	s.export("a1", byKey(bridge.Create).Mirroring(publish.Mirror{State: func() string { return "one" }}))
	require.Equal(t, lake.State{Text: "one"}, state())
	s.export("b2", byKey(bridge.Append))
	require.Equal(t, lake.State{Text: "one", Stale: true}, state())
}

func TestLinkingIcebergRegistersNoGeometryType(t *testing.T) {
	require.Nil(t, arrow.GetExtensionType("geoarrow.wkb"))
}

func TestAVacuumDuringAJobFailsTheJobAndNotTheTable(t *testing.T) {
	s := onDisk(t)
	s.export("a1", byKey(bridge.Create))
	opts := byKey(bridge.Append).OnBehalfOf(publish.Caller{Access: s.config.Access()})
	job := testenv.Must(bridge.Begin(t.Context(), s.root, opts))
	receipt, _, err := bridge.Stage(t.Context(), pairs("b2"), s.root, job.Ticket(), opts)
	require.NoError(t, err)
	garbage := testenv.Must(lake.FindGarbage(t.Context(), format(), s.config.Access(), s.root, new(time.Duration(0))))
	require.NoError(t, garbage.Remove(t.Context()))
	_, err = job.Publish(t.Context(), []string{receipt})
	require.ErrorContains(t, err, "was removed before its commit")
	require.Equal(t, "a1", s.read())
}
