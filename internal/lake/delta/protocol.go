package delta

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// The protocol versions from which features are listed by name.
const (
	listingReader = 3
	listingWriter = 7
)

// The features that the code asks about.
const (
	columnMapping      = "columnMapping"
	clustering         = "clustering"
	inCommitTimestamp  = "inCommitTimestamp"
	keepPartitionValue = "materializePartitionColumns"
	rowTracking        = "rowTracking"
	timestampNtz       = "timestampNtz"
	typeWidening       = "typeWidening"
	variantType        = "variantType"

	// preview ends the name that a feature had before it was final.
	preview = "-preview"
)

var (
	// readerFeatures are those that we have. A writer needs them too.
	readerFeatures = []string{
		columnMapping, "deletionVectors", timestampNtz, typeWidening, typeWidening + preview, "v2Checkpoint",
		"vacuumProtocolCheck", variantType, variantType + preview, "variantShredding", "variantShredding" + preview,
	}
	// writerFeatures are the others that we respect. rules.go refuses a job that one of them forbids.
	writerFeatures = []string{
		"allowColumnDefaults", "appendOnly", "changeDataFeed", "checkConstraints", "checkpointProtection", clustering,
		"domainMetadata", "generatedColumns", "identityColumns", inCommitTimestamp, "invariants", keepPartitionValue,
		rowTracking,
	}
	// catalogFeatures say that a catalog, and not the log, decides which commits count.
	catalogFeatures = []string{
		"catalogManaged", "catalogOwned" + preview, "coordinatedCommits" + preview, "managedCommit" + preview,
	}
	// impliedFeatures are those that each writer version before listingWriter adds to the one before it.
	impliedFeatures = [listingWriter][]string{
		2: {"appendOnly", "invariants"},
		3: {"checkConstraints"},
		4: {"changeDataFeed", "generatedColumns"},
		5: {columnMapping},
		6: {"identityColumns"},
	}
)

// features returns what a writer must respect.
func (p *protocol) features() []string {
	if p.Writer >= listingWriter {
		return p.WriterFeatures
	}
	return slices.Concat(impliedFeatures[:max(p.Writer, 0)+1]...)
}

// supports reports whether the table has a feature, under its final name or as a preview.
func (p *protocol) supports(feature string) bool {
	return slices.ContainsFunc(p.features(), func(f string) bool { return strings.TrimSuffix(f, preview) == feature })
}

// mapsColumns reports whether the property that turns on column mapping counts.
func (p *protocol) mapsColumns() bool {
	return p.Reader == listingReader-1 || slices.Contains(p.ReaderFeatures, columnMapping) || p.supports(columnMapping)
}

// with returns a protocol that also has a feature of readers and writers. It is p itself if that has it.
func (p *protocol) with(feature string) *protocol {
	if p.supports(feature) {
		return p
	}
	out := &protocol{
		Reader:         listingReader,
		Writer:         listingWriter,
		ReaderFeatures: append(slices.Clone(p.ReaderFeatures), feature),
		WriterFeatures: append(slices.Clone(p.features()), feature),
	}
	if p.mapsColumns() && !slices.Contains(out.ReaderFeatures, columnMapping) {
		out.ReaderFeatures = append(out.ReaderFeatures, columnMapping)
	}
	if p.mapsColumns() && !out.supports(columnMapping) {
		out.WriterFeatures = append(out.WriterFeatures, columnMapping)
	}
	return out
}

func (p *protocol) equal(q *protocol) bool {
	sameSet := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	return p.Reader == q.Reader && p.Writer == q.Writer &&
		sameSet(p.ReaderFeatures, q.ReaderFeatures) && sameSet(p.WriterFeatures, q.WriterFeatures)
}

func (s *state) checkReadable() error {
	if s.protocol.Reader > listingReader {
		return errs.New(errs.Unsupported, "cannot read %s: it needs Delta reader version %d, and ours is %d",
			s.root, s.protocol.Reader, listingReader)
	}
	if err := s.checkFeatures("read", "reader", s.protocol.ReaderFeatures, readerFeatures); err != nil {
		return err
	}
	if provider := s.metadata.Format.Provider; !strings.EqualFold(provider, "parquet") {
		return errs.New(errs.Unsupported, "cannot read %s: its files are %q, and not Parquet", s.root, provider)
	}
	return nil
}

func (s *state) checkWritable() error {
	if s.protocol.Writer > listingWriter {
		return errs.New(errs.Unsupported, "cannot change %s: it needs Delta writer version %d, and ours is %d",
			s.root, s.protocol.Writer, listingWriter)
	}
	return s.checkFeatures("change", "writer", s.protocol.WriterFeatures, slices.Concat(readerFeatures, writerFeatures))
}

func (s *state) checkFeatures(verb, role string, needed, have []string) error {
	var lacking []string
	for _, feature := range needed {
		if slices.Contains(catalogFeatures, feature) {
			return errs.New(errs.Unsupported, "cannot %s %s by its path: a catalog owns it (Delta %s feature %s)",
				verb, s.root, role, feature)
		}
		if !slices.Contains(have, feature) {
			lacking = append(lacking, feature)
		}
	}
	if len(lacking) > 0 {
		return errs.New(errs.Unsupported, "cannot %s %s: it needs a Delta %s feature that we lack: %s",
			verb, s.root, role, strings.Join(lacking, ", "))
	}
	return nil
}
