package files

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// set reads its files one after another, each fitted to the unified fields.
type set struct {
	access  storage.Access
	reader  fileio.Reader
	members []*member
	fields  []column.Field
	size    int64 // about the memory that the members hold

	statsOnce sync.Once
	stats     source.Stats
}

func (s *set) Fields() []column.Field { return s.fields }

func (s *set) Stats() source.Stats {
	s.statsOnce.Do(func() {
		for _, m := range s.members {
			rows := m.src.Stats().Rows
			if rows < 0 {
				s.stats.Rows = -1
				return
			}
			s.stats.Rows += rows
		}
		s.stats.Distinct = s.estimateDistinct()
	})
	return s.stats
}

// A column counts as a key if it has more than one distinct value in this many rows.
const rowsPerKeyValue = 10

// estimateDistinct judges all the files by the first. It returns nil for a format without statistics.
func (s *set) estimateDistinct() []int64 {
	if len(s.members) == 0 || s.members[0].parquet() == nil {
		return nil
	}
	first := s.members[0].parquet()
	fileCount := int64(len(s.members))
	distinct := make([]int64, len(s.fields))
	for i, c := range s.members[0].holds {
		if c.value != nil {
			distinct[i] = fileCount
			continue
		}
		distinct[i] = first.Distinct(c.Name)
		if distinct[i]*rowsPerKeyValue > first.Footer().NumRows() { // other files have other keys
			distinct[i] *= fileCount
		}
	}
	return distinct
}

func (s *set) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	claim := mem.NewClaim(ctx, describingFiles)
	if err := claim.Grow(s.size); err != nil {
		return nil, err
	}
	return &setScan{ctx: ctx, set: s, req: req, left: s.members, claim: claim}, nil
}

type setScan struct {
	ctx   context.Context
	set   *set
	req   source.Request
	left  []*member
	file  currentFile
	claim *mem.Claim
}

func (s *setScan) Close() error {
	s.file.end()
	s.claim.Release()
	return nil
}

func (s *setScan) Next() (source.Part, error) {
	for {
		if part, err := s.file.nextPart(); part != nil || err != nil {
			return part, err
		}
		if err := s.ctx.Err(); err != nil || len(s.left) == 0 {
			return nil, err
		}
		if err := s.start(s.left[0]); err != nil {
			return nil, err
		}
		s.left = s.left[1:]
	}
}

func (s *setScan) start(m *member) error {
	f, err := s.set.fit(m, s.req)
	if err != nil || f.skip {
		return err
	}
	scan, err := m.src.Scan(s.ctx, f.inner)
	if err != nil {
		return err
	}
	s.file.scan = &fileScan{Scan: scan, path: m.Path, columns: f.columns[:s.req.Output]}
	s.file.scan.users.Store(1)
	return nil
}
