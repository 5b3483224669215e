package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/bridge"
)

// csvFlags say how query and export write CSV.
type csvFlags struct {
	delimiter, null        string
	header, forSpreadsheet bool
}

func (c *csvFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.delimiter, "delimiter", "", "separate CSV's fields with `CHAR`, or \\t (default: a comma)")
	flags.BoolVar(&c.header, "header", true, "start CSV with the names; --header=false leaves them out")
	flags.StringVar(&c.null, "null", "", "write a null in CSV as `TEXT` (default: nothing)")
	flags.BoolVar(&c.forSpreadsheet, "for-spreadsheet", false,
		"give CSV a byte-order mark, and keep its text from running as formulas")
}

// check refuses the flags for another format than CSV.
func (c *csvFlags) check(cmd *cobra.Command, isCSV bool) error {
	for _, name := range []string{"delimiter", "header", "null", "for-spreadsheet"} {
		if cmd.Flag(name).Changed && !isCSV {
			return usagef("--%s is for --format csv", name)
		}
	}
	return nil
}

func (c *csvFlags) options() bridge.CSVOptions {
	return bridge.CSVOptions{
		Delimiter:      strings.Replace(c.delimiter, `\t`, "\t", 1),
		NoHeader:       !c.header,
		Null:           c.null,
		ForSpreadsheet: c.forSpreadsheet,
	}
}
