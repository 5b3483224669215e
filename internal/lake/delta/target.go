package delta

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// target implements lake.Target.
type target struct {
	*log
	base     *state // nil for a table that does not exist yet
	snapshot *lake.Snapshot
}

// plan is what a table is after a job.
type plan struct {
	job      string
	protocol *protocol // that of the base itself, unless it changes; and so with the metadata
	metadata *metadata
	schema   *schema
}

// OpenTarget implements lake.Writable.
func (format) OpenTarget(ctx context.Context, access storage.Access, dir string) (lake.Target, error) {
	l, err := openLog(access, dir)
	if err != nil {
		return nil, err
	}
	t := &target{log: l}
	t.base, err = l.load(ctx, nil)
	if err != nil {
		return nil, err
	}
	if t.base == nil {
		return t, nil
	}
	t.snapshot = t.base.snapshot()
	return t, t.base.checkWritable()
}

func (t *target) Snapshot() *lake.Snapshot { return t.snapshot }

// stateApp is the application of the txn action whose version is that of the commit with the latest state.
// The text is in that commit's commitInfo, since a property would conflict with every other writer.
const stateApp = "ursusbridge.state"

var errRowsChanged = errors.New("the rows have changed")

func (t *target) State(ctx context.Context) (lake.State, error) {
	if t.base == nil || t.base.txns[stateApp] == nil {
		return lake.State{}, nil
	}
	var state lake.State
	setAt := t.base.txns[stateApp].Version
	err := t.eachCommit(ctx, setAt, t.base.version, func(version int64, c commit) error {
		if version == setAt {
			state.Text = c.info().State
		} else if c.changesRows() {
			return errRowsChanged
		}
		return nil
	})
	// Another engine may have cleaned those commits up.
	if errors.Is(err, errRowsChanged) || errors.Is(err, fs.ErrNotExist) || err == nil && state.Text == "" {
		state.Stale = true
		return state, nil
	}
	return state, err
}

func (t *target) Plan(ctx context.Context, r lake.Request) (*lake.Layout, error) {
	p, err := t.evolve(r)
	if err != nil {
		return nil, err
	}
	if err := t.checkRules(r, p); err != nil {
		return nil, err
	}
	layout := &lake.Layout{
		Access:               t.access,
		DataDir:              t.root,
		Columns:              columnsOf(p.schema.fields, logicalField),
		Stored:               columnsOf(p.schema.fields, p.schema.storedField),
		OmitPartitionColumns: !p.protocol.supports(keepPartitionValue),
		PartitionOf:          p.schema.partitionOf,
		Plan:                 p,
	}
	for _, f := range p.schema.partition {
		layout.Partition = append(layout.Partition, lake.PartitionField{
			Name:      physicalName(f),
			Source:    slices.Index(p.schema.fields, f),
			Type:      f.Type,
			Transform: func(v *column.Vector) (*column.Vector, error) { return v, checkPartitionValues(f.Name, v) },
		})
	}
	layout.Check, err = t.compileChecks(ctx, p)
	return layout, err
}

// partitionOf reads a file's partition values anew, since this schema may have widened them.
func (s *schema) partitionOf(file *lake.File) []*column.Vector {
	values := make([]*column.Vector, len(s.partition))
	for i, f := range s.partition {
		var err error
		values[i], err = parsePartitionValue(f, file.Entry.(*add).partitionText(f))
		if err != nil {
			return nil
		}
	}
	return values
}

// evolve returns the protocol and the metadata that a table needs for a job.
func (t *target) evolve(r lake.Request) (*plan, error) {
	p := &plan{job: r.Job}
	if t.base == nil {
		p.protocol = &protocol{Reader: 1, Writer: 2}
		p.schema = &schema{root: object{"type": "struct"}}
		p.metadata = &metadata{
			ID:               uuid.NewString(),
			Format:           fileFormat{Provider: "parquet"},
			PartitionColumns: []string{},
			Created:          new(time.Now().UnixMilli()),
		}
	} else {
		p.protocol = t.base.protocol
		p.schema = t.base.schema
		p.metadata = t.base.metadata
	}
	columns, err := r.Columns(columnsOf(p.schema.fields, tracedField), p.typeRules())
	if err != nil {
		return nil, err
	}
	evolved := *p.metadata
	evolved.Format.Options = cloneOrEmpty(evolved.Format.Options)
	evolved.Configuration = cloneOrEmpty(evolved.Configuration)
	evolved.PartitionColumns, err = t.partitionColumns(r, columns)
	if err != nil {
		return nil, err
	}
	if err := p.describeColumns(columns, &evolved); err != nil {
		return nil, err
	}
	if t.base != nil && evolved.equivalent(p.metadata) {
		return p, nil
	}
	p.metadata = &evolved
	p.schema, err = parseSchema(p.metadata, p.protocol)
	return p, err
}

// cloneOrEmpty never returns nil, which JSON would spell as null.
func cloneOrEmpty[V any](m map[string]V) map[string]V {
	out := make(map[string]V, len(m))
	maps.Copy(out, m)
	return out
}

// equivalent reports whether rows that were written for one metadata action suit another.
func (m *metadata) equivalent(other *metadata) bool {
	var a, b any
	sameSchema := json.Unmarshal([]byte(m.Schema), &a) == nil && json.Unmarshal([]byte(other.Schema), &b) == nil &&
		reflect.DeepEqual(a, b)
	return sameSchema && slices.Equal(m.PartitionColumns, other.PartitionColumns) &&
		maps.Equal(m.Configuration, other.Configuration)
}

// partitionColumns returns the names of the columns that a table is partitioned by after a job.
func (t *target) partitionColumns(r lake.Request, columns []column.Field) ([]string, error) {
	wanted := r.PartitionBy
	if t.base != nil {
		have := t.base.metadata.PartitionColumns
		isSame := len(wanted) == 0 || slices.EqualFunc(wanted, have, strings.EqualFold)
		switch {
		case isSame && r.Operation != lake.Overwrite:
			return append([]string{}, have...), nil
		case isSame:
			wanted = have
		case r.Operation != lake.Overwrite:
			return nil, errs.New(errs.Invalid, "%s is partitioned by (%s), and only overwriting can change that to (%s)",
				t.root, strings.Join(have, ", "), strings.Join(wanted, ", "))
		}
	}
	names := []string{}
	for _, name := range wanted {
		at := fit.IndexOf(columns, name)
		switch {
		case at < 0:
			return nil, errs.New(errs.Invalid, "there is no column %q to partition %s by; Delta takes only whole columns",
				name, t.root)
		case slices.Contains(names, columns[at].Name):
			return nil, errs.New(errs.Invalid, "the partition column %q is given twice", name)
		case columns[at].Type.IsNested():
			return nil, errs.New(errs.Unsupported, "partition column %q cannot be of type %s", name, columns[at].Type)
		}
		names = append(names, columns[at].Name)
	}
	if len(names) == len(columns) {
		return nil, errs.New(errs.Invalid, "a Delta table needs a column that it is not partitioned by")
	}
	return names, nil
}
