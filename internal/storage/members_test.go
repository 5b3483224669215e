//go:build unix

package storage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// contents has what a file holds, by the word after the colon in its name.
var contents = map[string]string{
	"parquet": "PAR1\x15\x00", "arrow": "ARROW1\x00\x00", "orc": "ORC\x00\x11", "junk": "\x00\x00\x00\x00\x15",
	"text": "a,b\n1,2\n", "partext": "PAR1,PAR2\n1,2\n", "": "",
}

func TestMembers(t *testing.T) {
	cases := []struct {
		files   string
		want    filetype.Format
		members string
		refusal string
	}{
		{files: "a.parquet:parquet b.hive:parquet part-00000.c000:parquet", members: "a.parquet b.hive part-00000.c000"},
		{files: "000000_0:parquet 000001_0: x.txt:parquet y.json:parquet", members: "000000_0 x.txt y.json"},
		{files: "a.PQ:parquet README:text notes.txt:text schema.json:text map.png:junk run.log:text", members: "a.PQ"},
		{files: "a.parquet:parquet _b.parquet:parquet .c:parquet _tmp/d:parquet", members: "a.parquet"},
		{files: "a.arrow:arrow b:arrow", members: "a.arrow b"},
		{files: "a.csv:text b.txt:partext README.txt:text package.json:text part-0:text", members: "a.csv b.txt part-0"},
		{files: "a.parquet:parquet errors.csv:", members: "a.parquet"},
		{files: "a.txt:text", members: "a.txt"},

		// What may be damaged data is kept, so that reading it fails.
		{files: "a.parquet:parquet b.hive:junk c.parquet: 000000_0:text", members: "000000_0 a.parquet b.hive c.parquet"},

		{files: "a.parquet:parquet b.csv:text", refusal: "mixes formats"},
		{files: "a.parquet:parquet k=1/b:arrow", refusal: "k=1/b is Arrow"},
		{files: "a.parquet:parquet 000000_0:orc", refusal: "000000_0 is ORC"},
		{files: "a.parquet:parquet part-0.json:text", refusal: "part-0.json is JSON"},
		{files: "a.jsonl:text README:text", members: "a.jsonl"},
		{files: "a.json:text b.json:text README:text", members: "a.json b.json"},
		{files: "a.parquet:parquet a.parquet.bak:parquet", refusal: "a.parquet.bak looks like a backup"},
		{files: "a.csv:text a.csv~:text", refusal: "a.csv~ looks like a backup"},
		{files: "a.csv:text b.dat:text", refusal: "b.dat lies among CSV files"},
		{files: "000000_0:text", refusal: "does not say its format"},
		{files: "README.md:text", refusal: "has no data files"},

		{files: "a.parquet:parquet b.csv:text c.csv:parquet d.orc:orc", want: filetype.Parquet, members: "a.parquet c.csv"},
		{files: "a.parquet:parquet b.csv:text", want: filetype.CSV, members: "b.csv"},
		{files: "a.dat:text b:text README:text", want: filetype.CSV, members: "a.dat b"},
		{files: "a.csv:text", want: filetype.Parquet, refusal: "has no Parquet files"},
	}
	onDiskAndS3(t, func(t *testing.T, a stores.Config, base string) {
		for i, c := range cases {
			dir := fmt.Sprint(base, i)
			for _, file := range strings.Fields(c.files) {
				name, content, _ := strings.Cut(file, ":")
				put(t, a, dir+"/"+name, contents[content])
			}
			members, err := a.Access().Members(t.Context(), dir, c.want)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal, c.files)
				continue
			}
			require.NoError(t, err, c.files)
			var names []string
			for _, file := range members.Files {
				names = append(names, storage.NameBelow(dir, file))
			}
			require.Equal(t, c.members, strings.Join(names, " "), c.files)
		}
	})
}
