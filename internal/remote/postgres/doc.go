// Package postgres reads a PostgreSQL database into columns, by binary COPY.
//
// Open runs one query on a connection of its own. A caller with several queries for one snapshot uses Connect,
// Session.Begin and Session.Query. The files follow a query's way:
//
//   - config.go reads a connection string and the options, and session.go holds a connection and its transaction.
//   - query.go has the server describe the SQL, and starts it. open.go does that for a single query.
//   - types.go gives each PostgreSQL type a codec: our type, and how to decode a value. The decoders are in scalar.go,
//     numeric.go, nested.go and geometry.go.
//   - split.go decides whether several connections may share the query, from its text (lexer.go and statement.go)
//     and from the server's plan (plan.go).
//   - rows.go runs the connections and puts their batches in order, and copy.go decodes one COPY.
//   - long_rows.go claims the memory of the rows that inflow.go finds to be long.
//   - watchdog.go ends a deadlock between those connections, or between any others of one statement.
//   - hold.go keeps one snapshot and its locks across many queries, for a sync.
//   - errors.go words and classifies failures.
//
// Importing the package also registers ATTACH's TYPE postgres:
//
//   - catalog.go lists and finds tables, on the sessions of pool.go, which also holds a statement's snapshot.
//   - table.go reads a table or a query, and pushdown.go spells the conditions that the server may test.
//   - load.go creates and fills tables. copy_in.go gives it their rows as text, and encode.go has our types and values
//     as PostgreSQL takes them.
package postgres
