package mirror

import (
	"encoding/json"
	"slices"
)

// stateVersion marks a state as one that a sync wrote.
const stateVersion = 1

// state is what a sync publishes together with a table's rows. It holds nothing of the URI.
type state struct {
	Version int `json:"sync"`
	Name
	Rows int64 `json:"rows"`

	Server     string   `json:"server"`
	Definition string   `json:"definition"`
	Clamped    bool     `json:"clamped"`
	Leaves     []string `json:"leaves"` // their versions, in order
	Xmax       uint64   `json:"xmax"`
	// Horizon is nil if the rows were not known to be all that the table had.
	Horizon *horizon `json:"horizon"`

	text  string // as it is stored
	stale bool   // Something other than a sync has changed the mirror since.
}

func (s *state) encode() string {
	text, _ := json.Marshal(s) // Text and numbers can always be encoded.
	return string(text)
}

// stateOf returns the state of a table once it has so many rows of the snapshot.
func (t *transfer) stateOf(rows int64) *state {
	s := &state{
		Version:    stateVersion,
		Name:       t.table.Name,
		Rows:       rows,
		Server:     t.snap.server.identity,
		Definition: t.table.definition,
		Clamped:    t.opts.Source.ClampInfinity,
		Xmax:       t.snap.xmax,
	}
	for _, l := range t.table.leaves {
		s.Leaves = append(s.Leaves, l.version)
	}
	slices.Sort(s.Leaves)
	if t.table.untracked == "" {
		s.Horizon = &t.snap.horizon
	}
	return s
}

// doubt says why xmin may not show all that has changed between an earlier state and this one, if it may not.
func (s *state) doubt(earlier *state) string {
	switch {
	case earlier.stale:
		return "something else has changed the mirror"
	case earlier.Server != s.Server:
		return "the server is another one, or has been restarted or restored"
	case earlier.Xmax > s.Xmax:
		return "the server is behind the last sync"
	case earlier.Horizon == nil:
		return "the last sync could not track its rows"
	case s.Xmax-earlier.Horizon.oldest() >= maxAge:
		return "transaction IDs may have wrapped around since the last sync"
	case earlier.Definition != s.Definition:
		return "its columns, their types or its key have changed"
	case earlier.Clamped != s.Clamped:
		return "the option infinity has changed"
	case len(s.Leaves) > 0 && !slices.ContainsFunc(s.Leaves, earlier.hasLeaf):
		return "it has been truncated, rewritten or replaced"
	}
	return ""
}

func (s *state) hasLeaf(version string) bool {
	_, found := slices.BinarySearch(s.Leaves, version)
	return found
}
