package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// WriteOptions are the options of COPY for a stream that a client binds. Its zero value has none.
type WriteOptions struct {
	texts map[string]string // by COPY's name in lower case
}

// Get returns the option that COPY has by a name, and whether there is one.
func (w *WriteOptions) Get(name string) (string, bool) {
	return w.texts[name], copyOptions[name] != nil
}

// Set sets an option, or clears it with an empty text. A list or a struct is given as JSON.
func (w *WriteOptions) Set(name, text string) error {
	if copyOptions[name] == nil {
		return errUnknownCopyOption(name)
	}
	if text == "" {
		delete(w.texts, name)
		return nil
	}
	if w.texts == nil {
		w.texts = map[string]string{}
	}
	w.texts[name] = text
	return nil
}

// copyValues spells an option as the binder does: a list as its elements, and a struct as its names and values in turn.
func copyValues(name, text string) (values []string, err error) {
	switch {
	case strings.HasPrefix(text, "["):
		err = json.Unmarshal([]byte(text), &values)
	case strings.HasPrefix(text, "{"):
		var members map[string]string
		err = json.Unmarshal([]byte(text), &members)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			values = append(values, key, members[key])
		}
	default:
		values = []string{text}
	}
	if err != nil || len(values) == 0 {
		return nil, errs.New(errs.Invalid, "%s is not a JSON list or object of one or more strings: %.100q",
			strings.ToUpper(name), text)
	}
	return values, nil
}

// Write exports a stream as COPY would, with no table in between. The stream is read on the calling goroutine.
// Meanwhile the session is free, so the producer may use it.
func (s *Session) Write(
	ctx context.Context, dest string, options WriteOptions, settings Settings, stream array.RecordReader,
) (_ *Result, err error) {
	defer errs.Recover(&err)
	st := &plan.Copy{Dest: dest, Options: map[string][]string{}}
	for name, text := range options.texts {
		st.Options[name], err = copyValues(name, text)
		if err != nil {
			return nil, err
		}
	}
	var exporter *scope
	err = s.look(ctx, settings, func(sc *scope) error {
		exporter = sc
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, ledger := mem.OpenLedger(ctx, s.db.budget)
	defer ledger.Close()
	rows, err := exporter.export(ctx, st, stream)
	if err != nil {
		return nil, err
	}
	return counted(rows), nil
}
