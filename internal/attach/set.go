package attach

import (
	"context"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// Attachment is a catalog under the name that it was attached with.
type Attachment struct {
	Catalog  Catalog
	Name     string // in lower case
	ID       uint64 // tells it from another that had the name before
	readOnly bool
}

// CheckWritable refuses a change to a catalog that was attached for reading.
func (a *Attachment) CheckWritable() error {
	if a.readOnly {
		return errs.New(errs.Denied, "catalog %q is read-only: attach it with READ_WRITE to change it", a.Name)
	}
	return nil
}

// Set is the catalogs that are attached to one database. It is safe for concurrent use.
type Set struct {
	// DriverPath is passed on in each Spec. It must be set before the first Attach.
	DriverPath []string

	stores   func() stores.Config
	reserved []string

	mu     sync.Mutex
	byName map[string]*Attachment // nil once closed
}

// NewSet returns an empty set. The reserved names are those of the database's own catalogs.
func NewSet(stores func() stores.Config, reserved ...string) *Set {
	return &Set{stores: stores, reserved: reserved, byName: map[string]*Attachment{}}
}

// confined reports whether ursus.files.root is set, which turns every attached catalog off.
func (s *Set) confined() bool { return s.stores().Root != "" }

// Attach connects to a catalog. If the name is taken, it replaces that catalog or fails with errs.Exists.
func (s *Set) Attach(ctx context.Context, spec Spec, replace bool) error {
	name := strings.ToLower(spec.Name)
	switch {
	case s.confined():
		return errs.New(errs.Denied, "ATTACH is turned off by ursus.files.root")
	case name == "" || slices.Contains(s.reserved, name):
		return errs.New(errs.Invalid, "a catalog cannot be attached as %q", spec.Name)
	case !replace && s.Get(name) != nil:
		return errAttached(name)
	}
	hostenv.Sync() // for PGPASSWORD, ADBC_DRIVER_PATH and the like
	kind, err := kindOf(spec)
	if err != nil {
		return err
	}
	spec.ReadOnly, err = isReadOnly(kind, spec.Options)
	if err != nil {
		return err
	}
	spec.Stores = s.stores
	spec.DriverPath = s.DriverPath
	spec.Options = maps.Clone(spec.Options)
	for _, general := range []string{"type", "read_only", "read_write"} {
		delete(spec.Options, general)
	}
	catalog, err := kind.Open(ctx, spec)
	if err != nil {
		return err
	}
	unused, err := s.put(&Attachment{Catalog: catalog, Name: name, ID: rand.Uint64(), readOnly: spec.ReadOnly}, replace)
	if unused != nil {
		unused.Catalog.Close()
	}
	return err
}

func errAttached(name string) error {
	return errs.New(errs.Exists, "catalog %q is attached already", name)
}

// put adds an attachment. It returns the one that is left over: that which was replaced, or the new one after an error.
func (s *Set) put(a *Attachment, replace bool) (*Attachment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.byName[a.Name]
	switch {
	case s.byName == nil:
		return a, errs.New(errs.State, "the database is closed")
	case old != nil && !replace:
		return a, errAttached(a.Name)
	}
	s.byName[a.Name] = a
	return old, nil
}

func isReadOnly(kind Kind, options map[string]string) (bool, error) {
	readOnly, saysReadOnly := options["read_only"]
	readWrite, saysReadWrite := options["read_write"]
	switch {
	case saysReadOnly && saysReadWrite:
		return false, errs.New(errs.Invalid, "ATTACH takes only one of READ_ONLY and READ_WRITE")
	case saysReadOnly:
		return parseFlag("READ_ONLY", readOnly)
	case saysReadWrite:
		writable, err := parseFlag("READ_WRITE", readWrite)
		return !writable, err
	}
	return kind.ReadOnlyByDefault, nil
}

func parseFlag(name, value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, errs.New(errs.Invalid, "%s must be true or false", name)
	}
	return on, nil
}

// Detach closes a catalog, or fails with errs.NotFound.
func (s *Set) Detach(name string) error {
	name = strings.ToLower(name)
	s.mu.Lock()
	a := s.byName[name]
	delete(s.byName, name)
	s.mu.Unlock()
	if a == nil {
		return errs.New(errs.NotFound, "no catalog is attached as %q", name)
	}
	a.Catalog.Close()
	return nil
}

// Close closes every catalog, and refuses new ones.
func (s *Set) Close() {
	s.mu.Lock()
	all := s.byName
	s.byName = nil
	s.mu.Unlock()
	for _, a := range all {
		a.Catalog.Close()
	}
}

// Get returns the catalog of a name in any case, or nil.
func (s *Set) Get(name string) *Attachment {
	s.mu.Lock()
	a := s.byName[strings.ToLower(name)]
	s.mu.Unlock()
	if a == nil || s.confined() {
		return nil
	}
	return a
}

// Names lists the catalogs in order.
func (s *Set) Names() []string {
	if s.confined() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.byName))
}

// threeParts matches catalog.schema.table. The schema is what lies between the first dot and the last.
var threeParts = regexp.MustCompile(`^([^./\\]+)\.([^/\\]+)\.([^./\\]+)$`)

// MayNameTable reports whether an export's destination would be a table, if its first part were an attached catalog.
func MayNameTable(dest string) bool {
	return threeParts.MatchString(dest) && !filetype.OfName(dest).Readable()
}

// Export is bridge.Export, to a table if dest reads catalog.schema.table for one of these catalogs.
func (s *Set) Export(
	ctx context.Context, rows array.RecordReader, dest string, opts bridge.Options,
) (bridge.Result, error) {
	if !MayNameTable(dest) {
		return bridge.Export(ctx, rows, dest, opts)
	}
	parts := threeParts.FindStringSubmatch(dest)
	a := s.Get(parts[1])
	if a == nil {
		return bridge.Export(ctx, rows, dest, opts)
	}
	exporter, ok := a.Catalog.(Exporter)
	if !ok {
		return bridge.Result{}, errs.New(errs.Unsupported,
			"catalog %q takes no exports: use CREATE TABLE AS or INSERT, or write ./%s for a file", a.Name, dest)
	}
	if err := a.CheckWritable(); err != nil {
		return bridge.Result{}, err
	}
	return exporter.Export(ctx, rows, Name{Schema: parts[2], Table: parts[3]}, opts)
}
