package main

import (
	"context"
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/ursusbridge/ursusbridge/bridge"
)

// event is a line of a web server's log. testdata/parquetgo has the same struct.
type event struct {
	ID      int64     `ursus:"id"`
	At      time.Time `ursus:"at"`
	Session [16]byte  `ursus:"session"`
	Country string    `ursus:"country"`
	Path    string    `ursus:"path"`
	Status  int32     `ursus:"status"`
	Seconds float64   `ursus:"seconds"`
	Cached  bool      `ursus:"cached"`
	User    *int64    `ursus:"user"`
	Tags    []string  `ursus:"tags"`
}

func events(n int) iter.Seq[event] {
	const (
		products = 1_000_000
		users    = 100_000
	)
	countries := []string{"Brazil", "Germany", "India", "Japan", "Kenya", "Norway", "Peru", "United States"}
	statuses := []int32{200, 200, 200, 200, 200, 304, 404, 500}
	tags := []string{"mobile", "returning", "campaign", "beta", "search"}
	return func(yield func(event) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		at := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
		for i := range n {
			at = at.Add(time.Duration(random.Int64N(int64(time.Second))))
			e := event{
				ID:      int64(i),
				At:      at,
				Country: countries[random.IntN(len(countries))],
				Path:    "/shop/products/" + strconv.Itoa(random.IntN(products)),
				Status:  statuses[random.IntN(len(statuses))],
				Seconds: random.ExpFloat64(),
				Cached:  random.IntN(2) == 0,
				Tags:    tags[random.IntN(3):][:random.IntN(4)],
			}
			binary.LittleEndian.PutUint64(e.Session[:], random.Uint64())
			binary.LittleEndian.PutUint64(e.Session[8:], random.Uint64())
			if random.IntN(4) > 0 {
				e.User = new(random.Int64N(users))
			}
			if !yield(e) {
				return
			}
		}
	}
}

func timeSlice(n int, out string) time.Duration {
	rows := slices.AppendSeq(make([]event, 0, n), events(n))
	runtime.GC()
	start := time.Now()
	must(bridge.ExportStructs(context.Background(), rows, out, bridge.Options{}))
	return time.Since(start)
}

func timeSeq(n int, out string) time.Duration {
	start := time.Now()
	must(bridge.ExportSeq(context.Background(), events(n), out, bridge.Options{}))
	return time.Since(start)
}
