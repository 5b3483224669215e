package main

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	_ "github.com/ursusbridge/ursusbridge/driver/adbcattach"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
)

// attachSpecs reads the flags --attach NAME=URI and --attach-option NAME.KEY=VALUE.
func (a *app) attachSpecs() ([]attach.Spec, error) {
	var specs []attach.Spec
	optionsOf := map[string]map[string]string{}
	for _, flag := range a.database.attach {
		name, uri, ok := strings.Cut(flag, "=")
		// A URI alone can hold an equals sign too, and must not be shown as a name.
		if !ok || name == "" || strings.ContainsAny(name, ":/") {
			return nil, usagef("--attach takes NAME=URI")
		}
		spec := attach.Spec{Name: name, URI: uri, Options: map[string]string{}, FromHost: true}
		optionsOf[strings.ToLower(name)] = spec.Options
		specs = append(specs, spec)
		a.secrets = append(a.secrets, secret.In(uri)...)
	}
	given, err := a.options("attach-option", a.database.attachOptions)
	if err != nil {
		return nil, err
	}
	for key, value := range given {
		name, option, ok := strings.Cut(strings.ToLower(key), ".")
		if !ok || optionsOf[name] == nil {
			return nil, usagef("--attach-option takes NAME.KEY=VALUE, with the NAME of an --attach")
		}
		optionsOf[name][option] = value
	}
	return specs, nil
}

// attachCatalogs attaches what the flags name.
func (a *app) attachCatalogs(ctx context.Context, db *driver.Database) error {
	specs, err := a.attachSpecs()
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if err := db.Attached().Attach(ctx, spec, false); err != nil {
			return err
		}
	}
	return nil
}

// exportTo is bridge.Export for a destination that may also be a table of an attached catalog.
func exportTo(
	ctx context.Context, db *driver.Database, src array.RecordReader, dest string, opts bridge.Options,
) (bridge.Result, error) {
	// The SQL itself may attach the catalog, so it must have started before the name is judged.
	if attach.MayNameTable(dest) && src.Schema() == nil {
		return bridge.Result{}, src.Err()
	}
	return db.Attached().Export(ctx, src, dest, opts)
}
