package attach

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// Kind is a sort of catalog: what the option TYPE names.
type Kind struct {
	// Type is in lower case.
	Type string
	// Schemes are the starts of the URIs that imply the type, such as postgresql://.
	Schemes []string
	// ImpliedBy is an option that implies the type, whatever the URI is. It may be empty.
	ImpliedBy string
	// Recognizes reports whether a URI implies the type by what it names. It may be nil.
	Recognizes func(uri string) bool
	// ReadOnlyByDefault makes writes need the option READ_WRITE.
	ReadOnlyByDefault bool
	// Open connects. It refuses an option that it does not know.
	Open func(ctx context.Context, spec Spec) (Catalog, error)
}

// Spec is what ATTACH, or the CLI's --attach, says.
type Spec struct {
	Name string
	URI  string
	// Options have names in lower case, and a bare option has the value true. A Kind does not see TYPE, READ_ONLY
	// and READ_WRITE among them.
	Options map[string]string
	// FromHost says that the program chose the catalog, and not its SQL.
	FromHost bool

	// The Set fills in these for the Kind.
	ReadOnly bool
	// Stores returns the database's settings for files, as they are at the call.
	Stores func() stores.Config
	// DriverPath lists the directories in which the program keeps drivers.
	DriverPath []string
}

// kinds is written only while packages are initialised.
var kinds = map[string]Kind{}

// Register adds a kind. Call it from an init function.
func Register(kind Kind) { kinds[kind.Type] = kind }

func (k Kind) isImpliedBy(uri string) bool {
	scheme := strings.ToLower(storage.Scheme(uri))
	return slices.Contains(k.Schemes, scheme) || k.Recognizes != nil && k.Recognizes(uri)
}

// kindOf returns the kind that TYPE names or, without it, the kind that an option or else the URI implies.
func kindOf(spec Spec) (Kind, error) {
	typeName := strings.ToLower(spec.Options["type"])
	for _, kind := range kinds {
		if typeName == "" && kind.ImpliedBy != "" && spec.Options[kind.ImpliedBy] != "" {
			return kind, nil
		}
	}
	for _, kind := range kinds {
		if kind.Type == typeName || typeName == "" && kind.isImpliedBy(spec.URI) {
			return kind, nil
		}
	}
	known := "the types are " + strings.Join(slices.Sorted(maps.Keys(kinds)), ", ")
	switch typeName {
	case "":
		return Kind{}, errs.New(errs.Unsupported, "the address is no database directory, so ATTACH needs a TYPE: %s", known)
	case "adbc":
		return Kind{}, errs.New(errs.Unsupported,
			"TYPE adbc needs the import github.com/ursusbridge/ursusbridge/driver/adbcattach")
	case "iceberg":
		return Kind{}, errs.New(errs.Unsupported,
			"TYPE iceberg needs the import github.com/ursusbridge/ursusbridge/bridge/iceberg")
	}
	return Kind{}, errs.New(errs.Unsupported, "ATTACH has no TYPE %s: %s", typeName, known)
}

// Match returns the one of a catalog's names that SQL means: the same name, or else the only one that differs from it
// in case. It returns "" if there is none.
func Match(written string, names []string) (string, error) {
	if slices.Contains(names, written) {
		return written, nil
	}
	found := ""
	for _, name := range names {
		if !strings.EqualFold(name, written) {
			continue
		}
		if found != "" {
			return "", errs.New(errs.Invalid, "the name %q is ambiguous: there are %q and %q", written, found, name)
		}
		found = name
	}
	return found, nil
}
