package driver

import (
	"context"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// frameTask is what a statement does in place of SQL or an ingest, after one of the options OptionWrite,
// OptionRegister and OptionUnregister is set. Its zero value is no task.
type frameTask struct {
	option string
	target string // the option's value
}

// frameOption returns one of those options or of COPY's, and whether key is such.
func (s *statement) frameOption(key string) (string, bool) {
	if name, ok := strings.CutPrefix(key, OptionWritePrefix); ok {
		return s.writeOptions.Get(name)
	}
	if s.task.option == key {
		return s.task.target, key != ""
	}
	return "", key == OptionWrite || key == OptionRegister || key == OptionUnregister
}

func (s *statement) setTask(option, target string) error {
	if target == "" {
		return errs.New(errs.Invalid, "%s cannot be empty", option)
	}
	s.task = frameTask{option: option, target: target}
	s.ingest.Table.Table = ""
	s.sql = nil
	return nil
}

func (s *statement) executeTask(ctx context.Context) (*engine.Result, error) {
	session := s.conn.engine
	switch {
	case s.task.option == OptionUnregister:
		return session.Unregister(ctx, s.task.target)
	case s.bound == nil:
		return nil, errs.New(errs.State, "%s needs data: call Bind or BindStream first", s.task.option)
	case s.task.option == OptionRegister:
		return session.Register(ctx, s.task.target, s.settings, s.bound)
	}
	return session.Write(ctx, s.task.target, s.writeOptions, s.settings, s.bound)
}
