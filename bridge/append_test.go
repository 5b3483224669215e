package bridge_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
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
	fileIn := func(dir string) string { return testenv.Must(filepath.Glob(s.base + dir + "/*"))[0] }
	require.NoError(t, os.Chmod(fileIn("d/k=27"), 0o600))
	require.NoError(t, os.Chmod(s.base+"d/k=27", 0o700))

	s.export(pairs("x1"), "d", byKey(bridge.Append))
	require.EqualValues(t, 0o700, testenv.Must(os.Stat(s.base+"d/k=x")).Mode().Perm())
	require.EqualValues(t, 0o600, testenv.Must(os.Stat(fileIn("d/k=x"))).Mode().Perm())
}
