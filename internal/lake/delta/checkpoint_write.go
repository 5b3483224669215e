package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

const (
	minCheckpointInterval = 10 // which is Spark's
	maxCheckpointInterval = 100
	// rowsPerSquaredInterval balances two costs of an append: reading the commits since the last checkpoint, which
	// grows with the interval, and its share of the next checkpoint, which grows with the files and shrinks with it.
	rowsPerSquaredInterval = 4
)

// checkpointDue reports whether a later version should get a checkpoint, unless another has been written meanwhile.
func (s *state) checkpointDue(version int64) bool {
	balanced := int64(math.Sqrt(float64(s.checkpointRows / rowsPerSquaredInterval)))
	interval := min(max(balanced, minCheckpointInterval), maxCheckpointInterval)
	return version-max(s.checkpointed, 0) >= max(s.metadata.number("delta.checkpointInterval", interval), 1)
}

// writeCheckpoint writes a classic checkpoint, which every table allows and every reader knows.
func (l *log) writeCheckpoint(ctx context.Context, version int64) error {
	s, err := l.loadExisting(ctx, &version)
	if err != nil || !s.checkpointDue(version) {
		return err
	}
	set, err := s.replayFiles(ctx)
	if err != nil {
		return err
	}
	head, files := s.headActions(), s.fileActions(set)
	data, err := s.encodeCheckpoint(ctx, head, files)
	if err != nil {
		return err
	}
	err = l.store.PutIfAbsent(ctx, l.path(padded(version)+classicCheckpoint), data)
	if errors.Is(err, storage.ErrTaken) {
		return nil
	}
	if err != nil {
		return err
	}
	hint, err := json.Marshal(lastCheckpoint{
		Version: version,
		Size:    int64(len(head) + len(files)),
		Bytes:   int64(len(data)),
		Files:   int64(len(set.live)),
	})
	if err != nil {
		return err
	}
	return l.store.Put(ctx, l.path(lastCheckpointName), hint)
}

func (s *state) headActions() []action {
	actions := []action{{Protocol: s.protocol}, {Metadata: s.metadata}}
	for _, app := range slices.Sorted(maps.Keys(s.txns)) {
		actions = append(actions, action{Txn: s.txns[app]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		actions = append(actions, action{Domain: s.domains[name]})
	}
	return actions
}

// fileActions lists the files, and the tombstones that have not expired. None of them is a change any more.
func (s *state) fileActions(set *fileSet) []action {
	actions := make([]action, 0, len(set.live)+len(set.tombstones))
	for _, a := range set.adds() {
		a.DataChange = false
		actions = append(actions, action{Add: a})
	}
	expiry := time.Now().Add(-s.metadata.retention()).UnixMilli()
	byPath := func(a, b *remove) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Vector.id(), b.Vector.id()))
	}
	for _, r := range slices.SortedFunc(maps.Values(set.tombstones), byPath) {
		if r.Deleted != nil && *r.Deleted >= expiry {
			r.DataChange = false
			actions = append(actions, action{Remove: r})
		}
	}
	return actions
}

// encodeCheckpoint gives the head a row group of its own, so that an append reads nothing else.
func (s *state) encodeCheckpoint(ctx context.Context, head, files []action) ([]byte, error) {
	rowType, encode := newEncoder(reflect.TypeFor[action]())
	toVector := func(actions []action) (*column.Vector, error) {
		b := column.NewBuilder(rowType, len(actions))
		for i := range actions {
			encode(b, reflect.ValueOf(&actions[i]).Elem())
		}
		return s.withStatsAsAsked(b.Finish(), actions)
	}
	empty, err := toVector(nil)
	if err != nil {
		return nil, err
	}
	exporter := column.NewExporter(empty.Type.Fields, column.UTF8)
	var out bytes.Buffer
	w, err := parquetio.NewWriter(&out, exporter.Schema(), parquetio.WriterOptions{})
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	for _, group := range [][]action{head, files} {
		for actions := range slices.Chunk(group, column.BatchRows) {
			rows, err := toVector(actions)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if err := writeRows(w, exporter, rows); err != nil {
				return nil, err
			}
		}
		if err := w.Flush(); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

func writeRows(w *parquetio.Writer, exporter *column.Exporter, rows *column.Vector) error {
	records, err := exporter.Records(&column.Batch{Cols: rows.Kids, Len: rows.Len})
	for i := 0; i < len(records) && err == nil; i++ {
		err = w.Write(records[i])
	}
	return err
}

// withStatsAsAsked gives the add actions among some rows their statistics in the forms that the table's properties ask
// for: as JSON unless that is turned off, and as a struct if that is turned on.
func (s *state) withStatsAsAsked(rows *column.Vector, actions []action) (*column.Vector, error) {
	at := kidNamed(rows.Type, "add")
	adds := rows.Kids[at]
	if strings.EqualFold(s.metadata.Configuration["delta.checkpoint.writeStatsAsJson"], "false") {
		adds = withKid(adds, "stats", nil)
	}
	if s.metadata.isOn("delta.checkpoint.writeStatsAsStruct") {
		adds = withKid(adds, typedStatsField, s.schema.statsAsStruct(s.metadata, actions))
		if len(s.schema.partition) > 0 {
			values, err := s.schema.partitionAsStruct(actions)
			if err != nil {
				return nil, err
			}
			adds = withKid(adds, typedPartitionField, values)
		}
	}
	return withKid(rows, "add", adds), nil
}

// withKid returns a struct whose field of that name is replaced or added, or dropped if kid is nil.
func withKid(v *column.Vector, name string, kid *column.Vector) *column.Vector {
	fields, kids := slices.Clone(v.Type.Fields), slices.Clone(v.Kids)
	if at := kidNamed(v.Type, name); at >= 0 {
		fields = slices.Delete(fields, at, at+1)
		kids = slices.Delete(kids, at, at+1)
	}
	if kid != nil {
		fields = append(fields, column.Field{Name: name, Type: kid.Type})
		kids = append(kids, kid)
	}
	return column.NewNested(column.StructOf(fields...), v.Len, kids, v.Valid)
}

func (s *schema) partitionAsStruct(actions []action) (*column.Vector, error) {
	out := column.NewNested(column.StructOf(), len(actions), nil, nil)
	for _, f := range s.partition {
		b := column.NewBuilder(f.Type, len(actions))
		for _, a := range actions {
			if a.Add == nil {
				b.AppendNull()
				continue
			}
			value, err := parsePartitionValue(f, a.Add.partitionText(f))
			if err != nil {
				return nil, err
			}
			b.AppendFrom(value, 0)
		}
		out = withKid(out, physicalName(f), b.Finish())
	}
	return out, nil
}
