// Package sql tests the SQL dialect through the driver: against recorded results, against expected plans,
// and against DuckDB on written queries, generated queries and TPC-H.
package sql
