"""Has pandas, Polars and DuckDB write each table of the JSON file that is named, and prints the texts as JSON."""

import json
import sys
from pathlib import Path

import duckdb
import polars as pl

source = Path(sys.argv[1])
scratch = source.with_name("duckdb.csv")
duck = duckdb.connect(config={"threads": 1})
written = []
for table in json.loads(source.read_text()):
    delimiter = table["Delimiter"]
    frame = pl.DataFrame(table["Rows"], schema=dict.fromkeys(table["Names"], pl.String), orient="row")
    duck.from_arrow(frame.to_arrow()).write_csv(str(scratch), sep=delimiter, header=True)
    written.append(
        {
            "pandas": frame.to_pandas().to_csv(index=False, sep=delimiter),
            "Polars": frame.write_csv(separator=delimiter),
            "DuckDB": scratch.read_bytes().decode(),
        }
    )
json.dump(written, sys.stdout)
