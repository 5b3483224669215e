"""Queries the frames that main.go serves. Usage: python query.py ./libframes.so"""

import sys

from adbc_driver_manager import dbapi

with dbapi.connect(driver=sys.argv[1]) as conn, conn.cursor() as cur:
    cur.execute("SELECT station, avg(celsius) FROM readings GROUP BY station ORDER BY station")
    print(cur.fetchall())
