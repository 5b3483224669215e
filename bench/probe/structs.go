package main

import (
	"context"
	"time"

	"github.com/ursusbridge/ursusbridge/bridge"
)

func timeSlice(n int, out string) time.Duration {
	rows := eventSlice(n)
	start := time.Now()
	must(bridge.ExportStructs(context.Background(), rows, out, bridge.Options{}))
	return time.Since(start)
}

func timeSeq(n int, out string) time.Duration {
	start := time.Now()
	must(bridge.ExportSeq(context.Background(), events(n), out, bridge.Options{}))
	return time.Since(start)
}
