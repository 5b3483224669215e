// Joins R to Apache's C driver manager, for manager.R.
#include <Rinternals.h>
#include <arrow-adbc/adbc_driver_manager.h>
#include <stdlib.h>

#define TEXT(x) CHAR(STRING_ELT(x, 0))
#define POINTER(x) (Rf_isNull(x) ? NULL : R_ExternalPtrAddr(x))
#define CHECK(function, ...)                                                         \
  do {                                                                               \
    struct AdbcError e = ADBC_ERROR_INIT;                                            \
    AdbcStatusCode status = function(__VA_ARGS__, &e);                               \
    if (status) Rf_error("%s: %s", AdbcStatusCodeMessage(status), e.message);        \
  } while (0)

SEXP open_database(SEXP keys, SEXP values) {
  struct AdbcDatabase* db = calloc(1, sizeof *db);
  CHECK(AdbcDatabaseNew, db);
  CHECK(AdbcDriverManagerDatabaseSetLoadFlags, db, ADBC_LOAD_FLAG_DEFAULT);
  for (int i = 0; i < Rf_length(keys); i++) {
    CHECK(AdbcDatabaseSetOption, db, CHAR(STRING_ELT(keys, i)), CHAR(STRING_ELT(values, i)));
  }
  CHECK(AdbcDatabaseInit, db);
  return R_MakeExternalPtr(db, R_NilValue, R_NilValue);
}

SEXP open_connection(SEXP db) {
  struct AdbcConnection* con = calloc(1, sizeof *con);
  CHECK(AdbcConnectionNew, con);
  CHECK(AdbcConnectionInit, con, POINTER(db));
  return R_MakeExternalPtr(con, R_NilValue, R_NilValue);
}

// The calls come in adbcdrivermanager's order: an ingest has no mode, and binding comes before Prepare.
SEXP execute(SEXP con, SEXP sql, SEXP table, SEXP bind, SEXP out) {
  struct AdbcStatement statement = {0};
  int64_t rows = -1;
  CHECK(AdbcStatementNew, POINTER(con), &statement);
  if (!Rf_isNull(sql)) CHECK(AdbcStatementSetSqlQuery, &statement, TEXT(sql));
  if (!Rf_isNull(table)) CHECK(AdbcStatementSetOption, &statement, ADBC_INGEST_OPTION_TARGET_TABLE, TEXT(table));
  if (!Rf_isNull(bind)) CHECK(AdbcStatementBindStream, &statement, POINTER(bind));
  if (!Rf_isNull(sql)) CHECK(AdbcStatementPrepare, &statement);
  CHECK(AdbcStatementExecuteQuery, &statement, POINTER(out), &rows);
  CHECK(AdbcStatementRelease, &statement);
  return Rf_ScalarReal(rows);
}

SEXP open_statement(SEXP con, SEXP keys, SEXP values) {
  struct AdbcStatement* statement = calloc(1, sizeof *statement);
  CHECK(AdbcStatementNew, POINTER(con), statement);
  for (int i = 0; i < Rf_length(keys); i++) {
    CHECK(AdbcStatementSetOption, statement, CHAR(STRING_ELT(keys, i)), CHAR(STRING_ELT(values, i)));
  }
  return R_MakeExternalPtr(statement, R_NilValue, R_NilValue);
}

SEXP bind_stream(SEXP statement, SEXP stream) {
  CHECK(AdbcStatementBindStream, POINTER(statement), POINTER(stream));
  return R_NilValue;
}

SEXP execute_update(SEXP statement) {
  int64_t rows = -1;
  CHECK(AdbcStatementExecuteQuery, POINTER(statement), NULL, &rows);
  return Rf_ScalarReal(rows);
}

SEXP release_statement(SEXP statement) {
  CHECK(AdbcStatementRelease, POINTER(statement));
  return R_NilValue;
}

SEXP release_connection(SEXP con) {
  CHECK(AdbcConnectionRelease, POINTER(con));
  return R_NilValue;
}

SEXP release_database(SEXP db) {
  CHECK(AdbcDatabaseRelease, POINTER(db));
  return R_NilValue;
}
