"""Extracting from JSON documents, against DuckDB."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from bench.harness import US, Result, duck, expect, ours, query, race, versus

DOCUMENTS = """
    CREATE TABLE events AS SELECT (
        '{"id":' || i || ',"kind":"k' || i % 7 || '","tags":["a","b' || i % 13 || '"],"price":' || i % 1000
        || '.25,"user":{"name":"user ' || i * 7919 % 100003 || '","active":true,"city":"city ' || i % 211 || '"}}'
    )::JSON AS j FROM range(1000000) t(i)
"""
PATHS = {"an early key": "kind", "the last key, nested": "$.user.city", "an element": "$.tags[1]"}


def documents() -> Iterator[Result]:
    """JSON"""
    with ours() as us, duck() as peer:
        connections = {US: us, "DuckDB": peer}
        for connection in connections.values():
            query(connection, DOCUMENTS)
        for work, path in PATHS.items():
            sql = f"SELECT j ->> '{path}' AS value, count(*) AS n FROM events GROUP BY 1 ORDER BY 1"
            check = partial(same_rows, query(peer, sql))
            seconds = race({name: partial(query, connection, sql) for name, connection in connections.items()}, check)
            yield versus(f"`->>` over a million documents: {work}", seconds, "DuckDB")


def same_rows(want: Any, name: str, got: Any) -> None:
    expect(got.to_pylist(), want.to_pylist(), name)
