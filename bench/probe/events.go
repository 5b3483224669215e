package main

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"time"
)

// event is a line of a web server's log. testdata/parquetgo links to this file.
// Its columns with few values ask parquet-go for a dictionary, which it does not try by itself.
type event struct {
	ID      int64     `ursus:"id" parquet:"id"`
	At      time.Time `ursus:"at" parquet:"at"`
	Session [16]byte  `ursus:"session" parquet:"session,uuid"`
	Country string    `ursus:"country" parquet:"country,dict"`
	Path    string    `ursus:"path" parquet:"path"`
	Status  int32     `ursus:"status" parquet:"status,dict"`
	Seconds float64   `ursus:"seconds" parquet:"seconds"`
	Cached  bool      `ursus:"cached" parquet:"cached"`
	User    *int64    `ursus:"user" parquet:"user"`
	Tags    []string  `ursus:"tags" parquet:"tags,list"`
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

// eventSlice also collects the garbage, so that a timing does not pay for that.
func eventSlice(n int) []event {
	rows := slices.AppendSeq(make([]event, 0, n), events(n))
	runtime.GC()
	return rows
}
