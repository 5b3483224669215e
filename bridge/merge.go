package bridge

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// leastFilesToMerge is how many small files a mirror may gather. Merging sooner would write the same rows more often.
const leastFilesToMerge = 8

// filesToMerge returns a test for the old files that a job writes again as one. Each upsert adds a file, so without
// this a mirror would gain one with every run.
func filesToMerge[F any](opts Options, s *shape, old []F, sizeOf func(F) int64) func(F) bool {
	isSmall := func(file F) bool { return sizeOf(file) < opts.FileBytes/2 }
	small := 0
	for _, file := range old {
		if isSmall(file) {
			small++
		}
	}
	if !opts.mirror.MergesSmallFiles || len(s.keys) > 0 || small < leastFilesToMerge {
		return func(F) bool { return false }
	}
	return isSmall
}

// rewriteGroups sorts the positions of old files into groups whose rows are written together.
type rewriteGroups struct {
	alone  [][]int
	merged []int
}

func (g *rewriteGroups) add(file int, isMerged bool) {
	if isMerged {
		g.merged = append(g.merged, file)
	} else {
		g.alone = append(g.alone, []int{file})
	}
}

func (g *rewriteGroups) all() [][]int {
	if len(g.merged) == 0 {
		return g.alone
	}
	return append(g.alone, g.merged)
}

// rowsOfGroup returns the rows that read gives for each file of a group in turn.
func rowsOfGroup(
	fields []column.Field, group []int, read func(ctx context.Context, file int, visit visitor) error,
) input {
	return batchInput{fields, func(ctx context.Context, visit visitor, _ func(int64)) error {
		for _, file := range group {
			if err := read(ctx, file, visit); err != nil {
				return err
			}
		}
		return nil
	}}
}
