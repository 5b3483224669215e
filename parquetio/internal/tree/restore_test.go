package tree

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func TestEachHintServesOneNode(t *testing.T) {
	var nodes []*Node
	for _, name := range []string{"a", "b", "a", "b"} {
		nodes = append(nodes, &Node{Name: name, Storage: arrow.Null, Element: &format.Element{}})
	}
	tagged := func(name string) hint { return hint{name: name, keys: []string{"k"}, values: []string{name}} }
	restoreFields(nodes, []hint{tagged("a"), tagged("dropped"), tagged("b")})
	for i, want := range []string{"a", "b", "", ""} {
		if got, _ := nodes[i].Metadata.GetValue("k"); got != want {
			t.Errorf("node %d has the metadata of %q, want %q", i, got, want)
		}
	}
}
