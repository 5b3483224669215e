package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// destinationAdvice is for those who expect a flag to name the output.
const destinationAdvice = "export takes the destination as its second argument"

// arguments is cobra.ExactArgs with a message that names them.
func arguments(n int, names string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == n {
			return nil
		}
		err := fmt.Errorf("%s takes %s, but got %s", cmd.Name(), names, count(int64(len(args)), "argument"))
		if cmd.Name() == "export" && len(args) < n && cmd.Flag("option").Changed {
			return fmt.Errorf("%w; -o sets an option, and %s", err, destinationAdvice)
		}
		return err
	}
}

// flagSynonyms holds our flags by the names that other tools have for them.
var flagSynonyms = map[string]string{
	"codec":          "compression",
	"csv":            "format",
	"database":       "db",
	"force":          "overwrite",
	"from-uri":       "attach",
	"key":            "upsert-by",
	"mode":           "overwrite",
	"replace":        "overwrite",
	"row-group-size": "row-group-rows",
	"sep":            "delimiter",
}

// suggestFlag adds to the error for an unknown flag the one that was probably meant.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	name := unknown.GetSpecifiedName()
	if name == "out" || name == "output" {
		return fmt.Errorf("%w; %s", err, destinationAdvice)
	}
	meant := flagSynonyms[name]
	if cmd.Flag(meant) == nil {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		meant = function.Nearest(name, names)
	}
	if meant == "" {
		return err
	}
	return fmt.Errorf("%w; did you mean --%s?", err, meant)
}
