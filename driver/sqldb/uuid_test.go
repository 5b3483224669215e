package sqldb_test

import (
	"reflect"
	"testing"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestUUIDs(t *testing.T) {
	const text = "00112233-4455-6677-8899-aabbccddeeff"
	id := uuid.MustParse(text)
	db := open(t, "")
	testenv.Must(db.Exec("CREATE TABLE t (id UUID)"))
	forms := []any{id, &id, uuid.NullUUID{UUID: id, Valid: true}, text, id[:], [16]byte(id)}
	for i, form := range forms {
		testenv.Must(db.Exec("INSERT INTO t VALUES (?)", form))
		same(t, "rows found", one(db, "SELECT count(*) FROM t WHERE id = ?", form), int64(i+1))
	}
	same(t, "the type of an array", one(db, "SELECT typeof(?)", [16]byte(id)), "UUID")
	same(t, "a list", one(db, "SELECT [id, NULL] FROM t"), []any{text, nil})

	rows := testenv.Must(db.Query("SELECT id, id, NULL::UUID FROM t"))
	defer rows.Close()
	described := testenv.Must(rows.ColumnTypes())[0]
	same(t, "the type's name", described.DatabaseTypeName(), "UUID")
	same(t, "the scan type", described.ScanType(), reflect.TypeFor[string]())
	var (
		asUUID uuid.UUID
		asText string
		null   uuid.NullUUID
	)
	rows.Next()
	ok(rows.Scan(&asUUID, &asText, &null))
	same(t, "scanned", []any{asUUID, asText, null.Valid}, []any{id, text, false})
}
