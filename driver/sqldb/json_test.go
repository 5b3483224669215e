package sqldb_test

import (
	"database/sql"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRawMessageIsJSON(t *testing.T) {
	db, err := sql.Open("ursus", "")
	require.NoError(t, err)
	defer db.Close()
	var typeName, member string
	var embedded []byte
	row := db.QueryRow("SELECT typeof($1), $1 ->> 'a', json_array($1, $2)",
		json.RawMessage(`{"a": "x"}`), json.RawMessage(nil))
	require.NoError(t, row.Scan(&typeName, &member, &embedded))
	require.Equal(t, []string{"JSON", "x", `[{"a":"x"},null]`}, []string{typeName, member, string(embedded)})
	_, err = db.Exec("SELECT ?", json.RawMessage("{"))
	require.ErrorContains(t, err, "not valid JSON")
}
