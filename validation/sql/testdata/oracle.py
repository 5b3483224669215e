"""Runs a JSON list of statements in DuckDB, and prints what each gave, with values as DuckDB spells them."""

import json
import sys

import duckdb


def run(con, sql):
    try:
        if con.extract_statements(sql)[-1].type != duckdb.StatementType.SELECT:
            con.execute(sql)
            return {}
        query = con.sql(sql)
        spelled = ", ".join(f"CAST(#{i + 1} AS VARCHAR)" for i in range(len(query.columns)))
        rows = [["NULL" if v is None else v for v in row] for row in query.project(spelled).fetchall()]
        return {"Names": query.columns, "Types": [str(t) for t in query.types], "Rows": rows}
    except duckdb.Error as error:
        return {"Err": str(error)}


connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
connection.execute("SET TimeZone = 'UTC'")
with open(sys.argv[1], encoding="utf-8") as statements:
    json.dump([run(connection, sql) for sql in json.load(statements)], sys.stdout)
