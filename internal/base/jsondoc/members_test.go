package jsondoc_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
)

func TestMembersAgreeWithTheStandardLibrary(t *testing.T) {
	const whole = ` {"a": [1, {"b": [2]} ] ,"c\n":[ ], "d":{"e":[3]},"f" : "]"} `
	documents := []string{whole, `{}`, `[1]`, `null`}
	for i := range len(whole) {
		documents = append(documents, whole[:i], whole[:i]+whole[i+1:], whole[:i]+","+whole[i:])
	}
	for _, document := range documents {
		var want map[string]json.RawMessage
		isObject := json.Unmarshal([]byte(document), &want) == nil && want != nil
		members, err := jsondoc.Members([]byte(document))
		require.Equal(t, isObject, err == nil, document)
		if !isObject {
			continue
		}
		require.Len(t, members, len(want), document)
		for _, m := range members {
			require.Equal(t, string(want[m.Key]), m.Value, document)
			var elements []json.RawMessage
			last := ""
			if json.Unmarshal(want[m.Key], &elements) == nil && len(elements) > 0 {
				last = string(elements[len(elements)-1])
			}
			require.Equal(t, last, m.Last, document)
		}
	}
}
