package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// runningState is as much of a function.Accumulator as a running total needs. It has just one group.
type runningState interface {
	updater
	Result(lo, hi int) (*column.Vector, error)
	Size() int64
}

// pickersByPosition names the aggregate that picks the same value as another, given each row's position as well.
var pickersByPosition = map[string]string{"first": "arg_min_null", "last": "arg_max_null", "any_value": "arg_min"}

// newRunningState returns a state that has seen no rows. A call with an order usually keeps all its rows, to sort them.
// If that order is the rows' position, a state that compares the positions takes its place, and keeps no rows.
func (t *task) newRunningState(call windowCall) runningState {
	create := call.new
	if call.ByPosition {
		value := call.Args[0].Type()
		if call.Fn.Name == "mode" {
			return &earliestMode{values: kernel.NewKeyTable([]*column.Type{value}, t.poll), mode: column.Nulls(value, 1)}
		}
		args := []function.Arg{{Type: value}, {Type: column.Of(column.Int64)}}
		picker, err := function.BindAggregate(&function.Env{}, pickersByPosition[call.Fn.Name], args)
		if err == nil {
			create = picker.New
		}
	}
	state := create()
	state.Grow(1)
	return state
}

// earliestMode takes values with their positions, in any order. It keeps the most frequent value and, among equals,
// the one with the least position.
type earliestMode struct {
	values *kernel.KeyTable
	scores []modeScore // by the number of a value
	best   modeScore
	mode   *column.Vector
	ids    []int32
}

type modeScore struct{ count, earliest int64 }

const modeScoreBytes = 16

func (s modeScore) beats(other modeScore) bool {
	return s.count > other.count || s.count == other.count && s.earliest < other.earliest
}

func (m *earliestMode) Update(_ []int32, args []*column.Vector, rows int) error {
	values := args[0]
	positions := column.Values[int64](args[1])
	m.ids = sized(m.ids, rows)
	fresh := m.values.Insert(args[:1], m.ids, 0)
	m.scores = append(m.scores, make([]modeScore, len(fresh))...)
	winner := -1
	for row, id := range m.ids {
		if values.IsNull(row) {
			continue
		}
		score := &m.scores[id]
		if score.count == 0 || positions[row] < score.earliest {
			score.earliest = positions[row]
		}
		score.count++
		if score.beats(m.best) {
			m.best = *score
			winner = row
		}
	}
	if winner >= 0 {
		m.mode = values.Slice(winner, winner+1).Compact()
	}
	return nil
}

func (m *earliestMode) Result(int, int) (*column.Vector, error) { return m.mode, nil }

func (m *earliestMode) Size() int64 {
	return m.values.Size() + modeScoreBytes*int64(cap(m.scores)) + m.mode.Size()
}
