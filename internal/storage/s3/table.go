package s3

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// EnclosingTable costs one request for each level of dir, unless a level has a marker's name or many names.
func (s Store) EnclosingTable(ctx context.Context, dir string) (*storage.Table, error) {
	prefix := strings.TrimPrefix(strings.TrimSuffix(keyOf(dir), "/")+"/", "/")
	for {
		found, err := s.tableAt(ctx, prefix)
		if found != nil || err != nil || prefix == "" {
			return found, err
		}
		prefix, _ = path.Split(strings.TrimSuffix(prefix, "/"))
	}
}

// fewNames keeps a listing short where a table with a long history has thousands of names, and the first tell enough.
const fewNames = 100

func (s Store) tableAt(ctx context.Context, prefix string) (*storage.Table, error) {
	names, more, err := s.probe(ctx, prefix, fewNames)
	if err != nil {
		return nil, err
	}
	for _, format := range storage.TableFormats {
		if !more && !slices.Contains(names, format.Dir+"/") {
			continue
		}
		limit := int32(fewNames)
		if format.NeedsMarker() {
			limit = storage.ProbedNames
		}
		inside, _, err := s.probe(ctx, prefix+format.Dir+"/", limit)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(inside, format.IsMarker) {
			return &storage.Table{Root: strings.TrimSuffix(s.bucket.Path(prefix), "/"), Format: format.Name}, nil
		}
	}
	return nil, nil
}

// probe is Children for a prefix that the credentials need not cover, as they often cover only the destination.
func (s Store) probe(ctx context.Context, prefix string, limit int32) (names []string, more bool, err error) {
	names, more, err = s.bucket.Children(ctx, prefix, limit)
	if kind := errs.KindOf(err); kind == errs.Denied || kind == errs.NotFound {
		return nil, false, nil
	}
	return names, more, err
}
