package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/mirror"
)

type syncSummary struct {
	Snapshot string         `json:"snapshot"`
	Tables   []tableSummary `json:"tables"`
	Seconds  float64        `json:"seconds"`
}

type tableSummary struct {
	mirror.Name
	Path     string        `json:"path"`
	Status   mirror.Status `json:"status"`
	Added    int64         `json:"added"`
	Changed  int64         `json:"changed"`
	Removed  int64         `json:"removed"`
	Rows     int64         `json:"rows"`
	Verified bool          `json:"verified"`
	Reason   string        `json:"reason,omitempty"`
	Error    string        `json:"error,omitempty"`
}

// printSyncReport ignores its own failure, as printSummary does.
func (a *app) printSyncReport(report mirror.Report, elapsed time.Duration, asJSON bool) {
	if asJSON {
		_ = printJSON(a.stdout, a.summarizeSync(report, elapsed))
		return
	}
	g := grid{
		header: [][]string{{"table", "added", "changed", "removed", "rows", "status"}},
		right:  []bool{false, true, true, true, true},
	}
	var synced int64
	for _, t := range report.Tables {
		row := []string{printable(t.String(), "")}
		for _, n := range []int64{t.Added, t.Changed, t.Removed, t.Rows} {
			row = append(row, humanize.Comma(n))
		}
		g.rows = append(g.rows, append(row, describeOutcome(t)))
		if t.Status != mirror.Gone && t.Status != mirror.Failed {
			synced++
		}
	}
	if len(g.rows) > 0 {
		_ = g.print(a.stdout)
	}
	fmt.Fprintf(a.stdout, "Synced %s in %s\n", count(synced, "table"), elapsed)
}

func describeOutcome(t mirror.Outcome) string {
	text := string(t.Status)
	if t.Verified {
		text += ", verified"
	}
	switch t.Status {
	case mirror.Copied:
		return text + ": " + t.Reason
	case mirror.Gone:
		return text + " from the source, and kept"
	}
	return text
}

func (a *app) summarizeSync(report mirror.Report, elapsed time.Duration) syncSummary {
	summary := syncSummary{
		Snapshot: report.Snapshot,
		Tables:   make([]tableSummary, len(report.Tables)),
		Seconds:  float64(elapsed) / float64(time.Second),
	}
	for i, t := range report.Tables {
		summary.Tables[i] = tableSummary{
			Name:     t.Name,
			Path:     t.Path,
			Status:   t.Status,
			Added:    t.Added,
			Changed:  t.Changed,
			Removed:  t.Removed,
			Rows:     t.Rows,
			Verified: t.Verified,
			Reason:   t.Reason,
		}
		if t.Err != nil {
			summary.Tables[i].Error = secret.Redact(t.Err.Error(), a.secrets)
		}
	}
	return summary
}
