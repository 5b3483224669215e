"""How the files beside this one were made: `python make.py CLI`, with the CLI of release 0.1.0 (commit ee3ffe8).

They are never made again. rows.arrow, which pyarrow wrote, has the values that every later release must find in them.
"""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))

from type_matrix import MATRIX, column, shapes  # noqa: E402

ROWS = 12
# Release 0.1.0 exported only the intervals that Parquet's own type holds.
INTERVALS = column([(0, 0, 0), (14, 3, 5 * 10**6), (2**31 - 1, 2**31 - 1, 10**15)], pa.month_day_nano_interval())


def cycled(array: pa.Array) -> pa.Array:
    return pa.concat_arrays([array] * ROWS).slice(0, ROWS)


def rows() -> pa.Table:
    columns = {"id": pa.array(range(ROWS))}
    for name, array in (MATRIX | {"month_day_nano_interval": INTERVALS}).items():
        shaped = shapes(cycled(array))
        columns |= {f"{shape} {name}": shaped[shape] for shape in shaped.column_names}
    table = pa.table(columns)
    hugeint = pa.field("hugeint", pa.decimal128(38, 0), metadata={"ursus:type": "Int128"})
    table = table.append_column(hugeint, table["plain decimal128(38, 0)"])
    return table.append_column("city", cycled(pa.array(["Zürich a/b", None])))


def run(*arguments: str) -> None:
    subprocess.run([sys.argv[1], *arguments], cwd=HERE, check=True)


table = rows()
with pa.ipc.new_file(HERE / "rows.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
    writer.write_table(table)
run("query", "--db", "db", "CREATE TABLE t AS FROM 'rows.arrow'")
run("export", "FROM 'rows.arrow'", "file.parquet")
run("export", "FROM 'rows.arrow'", "dataset", "--partition-by", "city")
