package driver

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// maxPartitions is the largest value of OptionPartitions.
const maxPartitions = 1 << 20

// ingestModes holds ADBC's name for each engine.IngestMode.
var ingestModes = []string{
	engine.Create:       adbc.OptionValueIngestModeCreate,
	engine.Append:       adbc.OptionValueIngestModeAppend,
	engine.Replace:      adbc.OptionValueIngestModeReplace,
	engine.CreateAppend: adbc.OptionValueIngestModeCreateAppend,
}

func (s *statement) option(key string) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch key {
	case adbc.OptionKeyIngestTargetTable:
		return s.ingest.Table.Table, true
	case adbc.OptionValueIngestTargetDBSchema:
		return s.ingest.Table.Schema, true
	case adbc.OptionValueIngestTargetCatalog:
		return s.ingest.Table.Catalog, true
	case adbc.OptionKeyIngestMode:
		return ingestModes[s.ingest.Mode], true
	case adbc.OptionValueIngestTemporary:
		return strconv.FormatBool(s.ingest.Temporary), true
	case OptionBindByName:
		return strconv.FormatBool(s.byName), true
	case OptionBindMixedTypes:
		return strconv.FormatBool(s.mixedTypes), true
	case OptionPartitions:
		return strconv.Itoa(s.partitions), true
	case adbc.OptionKeyIncremental:
		return adbc.OptionValueDisabled, true
	}
	if value, ok := s.frameOption(key); ok {
		return value, true
	}
	if value, ok := s.export.Get(key); ok {
		return value, true
	}
	return s.settings.Over(s.conn.engine.Settings()).Get(key)
}

func (s *statement) setOption(key, value string) error {
	return s.do(func() (err error) {
		switch key {
		case adbc.OptionKeyIngestTargetTable:
			err = s.setIngestTable(value)
		case adbc.OptionValueIngestTargetDBSchema:
			s.ingest.Table.Schema = value
			s.nextTarget.Schema = value
		case adbc.OptionValueIngestTargetCatalog:
			s.ingest.Table.Catalog = value
			s.nextTarget.Catalog = value
		case adbc.OptionKeyIngestMode:
			err = s.setIngestMode(value)
		case adbc.OptionValueIngestTemporary:
			s.ingest.Temporary, err = engine.ParseBool(key, value)
		case OptionBindByName:
			s.byName, err = engine.ParseBool(key, value)
		case OptionBindMixedTypes:
			s.mixedTypes, err = engine.ParseBool(key, value)
		case OptionPartitions:
			err = engine.SetCount(&s.partitions, key, value, maxPartitions)
		case OptionWrite, OptionRegister, OptionUnregister:
			err = s.setTask(key, value)
		case adbc.OptionKeyIncremental:
			err = refuseIncremental(key, value)
		default:
			err = s.setEngineOption(key, value)
		}
		return err
	})
}

// setIngestTable turns the statement into an ingest. Python names a new table on a used statement without resetting
// the catalog and schema of the last one, so only those that were set since the last ingest are kept.
func (s *statement) setIngestTable(name string) error {
	if name == "" {
		return errs.New(errs.Invalid, "%s cannot be empty", adbc.OptionKeyIngestTargetTable)
	}
	s.ingest.Table = s.nextTarget
	s.ingest.Table.Table = name
	s.sql = nil
	s.task = frameTask{}
	return nil
}

func (s *statement) setIngestMode(name string) error {
	mode := slices.Index(ingestModes, name)
	if mode < 0 {
		return errs.New(errs.Invalid, "unknown ingest mode %q", name)
	}
	s.ingest.Mode = engine.IngestMode(mode)
	return nil
}

func refuseIncremental(key, value string) error {
	on, err := engine.ParseBool(key, value)
	if err != nil || !on {
		return err
	}
	return errs.New(errs.Unsupported, "%s is not supported: all partitions are known at once", key)
}

func (s *statement) setEngineOption(key, value string) error {
	if name, ok := strings.CutPrefix(key, OptionWritePrefix); ok {
		return s.writeOptions.Set(name, value)
	}
	if _, ok := s.export.Get(key); ok {
		return s.export.Set(key, value)
	}
	return s.settings.Set(key, value)
}
