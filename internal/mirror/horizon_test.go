package mirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
	"github.com/ursusbridge/ursusbridge/internal/testing/pgtest"
)

const epoch = 1 << 32

func TestAHorizonSpansTheEndOfAnEpoch(t *testing.T) {
	session, err := postgres.Connect(t.Context(), pgtest.Start(t), postgres.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	const rows = "unnest('{3,5,9,10,2147483648,4294967290,4294967293,4294967295}'::xid[]) AS written(xmin)"
	for _, c := range []struct {
		from horizon
		xmax uint64
		want string
	}{
		{horizon{Next: 5}, 10, "{5,9}"},
		{horizon{Next: 5}, 5, ""},
		{horizon{Next: 3*epoch + 9, Open: []uint64{3*epoch + 3}}, 3*epoch + 11, "{3,9,10}"},
		{horizon{Next: epoch - 3}, epoch + 6, "{3,5,4294967293,4294967295}"},
		{horizon{Next: epoch + 5, Open: []uint64{epoch - 6}}, epoch + 10, "{5,9,4294967290}"},
	} {
		sql := fmt.Sprintf("SELECT array_agg(xmin) FROM %s WHERE %s", rows, c.from.condition(c.xmax))
		got, err := fetchRow(t.Context(), session, sql)
		if err != nil || got[0] != c.want {
			t.Errorf("from %v to %d: got %v, %v, want %s", c.from, c.xmax, got, err, c.want)
		}
	}
}

func TestDistantSnapshotsAreInDoubt(t *testing.T) {
	earlier := &state{Xmax: epoch + 100, Horizon: &horizon{Next: epoch + 100, Open: []uint64{epoch}}}
	for xmax, want := range map[uint64]string{
		epoch + 99:         "behind",
		epoch + 100:        "",
		epoch + maxAge - 1: "",
		epoch + maxAge:     "wrapped around",
		2*epoch + 100:      "wrapped around",
	} {
		got := (&state{Xmax: xmax}).doubt(earlier)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("at %d: got %q, want %q", xmax, got, want)
		}
	}
}
