// Package sql tests the SQL dialect through the driver: against recorded results, against expected plans,
// and against DuckDB on written queries, generated queries and TPC-H.
//
// harness_test.go runs a statement in either engine and compares the outcomes. To add a case, put a line into a file
// of testdata/duckdb if DuckDB gives the right answer (duckdb_test.go), and otherwise into testdata/logic or
// testdata/plans (logic_test.go). generate_test.go writes random queries for differential_test.go, and mutate_test.go
// splices the written ones together. Each of the other files tests the one subject that it is named after.
package sql
