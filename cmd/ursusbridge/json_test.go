package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestJSONLinesEmbedJSON(t *testing.T) {
	const query = "SELECT j, [j] AS l, j::VARCHAR AS s FROM (SELECT '{\"a\":\n1}'::JSON AS j)"
	require.Equal(t, `{"j":{"a":1},"l":[{"a":1}],"s":"{\"a\":\n1}"}`+"\n", ok(t, "query", "--format", "jsonl", query))
}
