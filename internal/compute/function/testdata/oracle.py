"""Answer SQL expressions with DuckDB: each as its type and its text, or as an error."""

import json
import sys

import duckdb

db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def ask(expressions, source):
    named = ", ".join(f"{e} AS c{i}" for i, e in enumerate(expressions))
    shown = ", ".join(f"typeof(c{i}), c{i}::VARCHAR" for i in range(len(expressions)))
    try:
        row = db.execute(f"SELECT {shown} FROM (SELECT {named} {source})").fetchone()
    except (duckdb.Error, UnicodeError) as e:
        if len(expressions) > 1:
            return [ask([x], source)[0] for x in expressions]
        return [{"Error": str(e).splitlines()[0]}]
    return [{"Type": t, "Text": text} for t, text in zip(row[::2], row[1::2], strict=True)]


with open(sys.argv[1], encoding="utf-8") as f:
    questions = json.load(f)
db.execute("SET disabled_optimizers = 'expression_rewriter, statistics_propagation, common_subexpressions'")
answers, zone = [], None
for q in questions:
    if q["Zone"] != zone:
        zone = q["Zone"]
        db.execute(f"SET timezone = '{zone}'")
    answers.append(ask(q["Expressions"], q["From"]))
json.dump(answers, sys.stdout)
