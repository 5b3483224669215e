"""Ingests a table, queries it, and writes the same result to totals.parquet."""

import pyarrow as pa
from adbc_driver_ursus import dbapi

TOTALS = "SELECT city, sum(amount) AS total FROM sales GROUP BY city ORDER BY total DESC"

with dbapi.connect() as conn, conn.cursor() as cur:
    cur.adbc_ingest("sales", pa.table({"city": ["Oslo", "Lima", "Oslo"], "amount": [1.5, 2.0, 4.0]}))
    print(cur.execute(TOTALS).fetch_arrow_table().to_pylist())
    cur.execute(f"COPY ({TOTALS}) TO 'totals.parquet' (OVERWRITE)")
