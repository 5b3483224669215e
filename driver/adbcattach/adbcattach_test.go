//go:build cgo && unix

package adbcattach_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/driver"
	_ "github.com/ursusbridge/ursusbridge/driver/adbcattach"
	"github.com/ursusbridge/ursusbridge/internal/testing/pgtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// The Python tests judge the details. This shows that a Go program has both types.
func TestRowsGoFromPostgreSQLToSQLite(t *testing.T) {
	packages := testenv.Python(t, "-c", "import site; print(site.getsitepackages()[0], end='')")
	db := testenv.Must(driver.Open(map[string]string{driver.OptionAttachDriverPath: string(packages)}))
	defer db.Close()
	conn := testenv.Must(db.Open(t.Context()))
	defer conn.Close()
	stmt := testenv.Must(conn.NewStatement())
	defer stmt.Close()

	file := filepath.Join(t.TempDir(), "copy.db")
	require.NoError(t, stmt.SetSqlQuery(fmt.Sprintf(`
		ATTACH '%s' AS pg; ATTACH '%s' AS lite (DRIVER 'sqlite', READ_WRITE);
		CREATE TABLE lite.t AS FROM remote_query('pg', 'SELECT generate_series(1, 100) AS i')`, pgtest.Start(t), file)))
	require.EqualValues(t, 100, testenv.Must(stmt.ExecuteUpdate(t.Context())))

	const sum = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('SELECT sum(i) FROM t').fetchone())"
	require.Equal(t, "5050\n", string(testenv.Python(t, "-c", sum, file)))
}
