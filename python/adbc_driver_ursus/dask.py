"""Spreads a query over Dask's workers, by ADBC partitions. Needs ``adbc-driver-ursus[dask]``."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import dask.dataframe as dd
import distributed
import pandas as pd
import pyarrow as pa
from dask.dataframe.utils import clear_known_categories

from adbc_driver_ursus import _sql, dbapi
from adbc_driver_ursus._database import _Options, _text, _Uri

__all__ = ["ExportResult", "export", "read_sql"]

_Parameters = Sequence[object] | Mapping[str, object] | None
_Mode = Literal["create", "overwrite", "append", "replace_partitions"]
_MODES = {"create": None, "overwrite": "OVERWRITE", "append": "APPEND", "replace_partitions": "REPLACE_PARTITIONS"}


@dataclass(frozen=True)
class ExportResult:
    """What an export published."""

    rows: int
    bytes: int
    files: int


def read_sql(
    sql: str,
    uri: _Uri = None,
    *,
    parameters: _Parameters = None,
    npartitions: int | None = None,
    db_kwargs: _Options = None,
) -> dd.DataFrame:
    """Return a query's result as a Dask DataFrame, with one partition for each of the query's.

    ``uri`` names a database directory; a query over files needs none. Columns have Arrow-backed dtypes,
    so that a column's dtype does not depend on whether a partition has nulls.
    """
    descriptors, schema = _split(sql, uri, parameters, npartitions, db_kwargs)
    meta = clear_known_categories(_to_pandas(schema.empty_table()))
    frame: dd.DataFrame = dd.from_map(_read, descriptors, args=[db_kwargs], meta=meta, label="ursus-read")
    return frame


def export(
    sql: str,
    dest: str | os.PathLike[str],
    partition_by: str | Sequence[str] | None = None,
    *,
    uri: _Uri = None,
    parameters: _Parameters = None,
    npartitions: int | None = None,
    mode: _Mode = "create",
    format: Literal["parquet", "delta", "iceberg"] | None = None,
    upsert_by: str | Sequence[str] | None = None,
    merge_schema: bool = False,
    options: Mapping[str, str | int | bool] | None = None,
    db_kwargs: _Options = None,
    retries: int = 0,
) -> ExportResult:
    """Write a query's result as a Parquet dataset or a lake table, on the current ``distributed`` client.

    ``dest`` is an ``s3://`` prefix, or a directory that has the same path on the client and on every worker.
    ``options`` are those of COPY, such as ``{"compression": "zstd"}``. The dataset is published once, when every
    part is written. Dask reruns the tasks of a lost worker, and a task that raises up to ``retries`` times.
    """
    client = distributed.get_client()
    settings = dict(options or {})
    if format is not None:
        settings["format"] = format
    if merge_schema:
        settings["merge_schema"] = True
    copy = _copy_statement(dest, {"PARTITION_BY": partition_by, "UPSERT_BY": upsert_by}, mode, settings)
    descriptors, _ = _split(sql, uri, parameters, npartitions, db_kwargs)
    # This cursor holds the destination's lock. Closing it without publishing discards whatever was staged.
    with dbapi.connect(db_kwargs=db_kwargs, autocommit=True) as conn, conn.cursor() as job:
        ticket = _step(job, copy, step="begin")["receipt"]
        failed = distributed.Event(client=client)
        parts = client.map(
            _stage,
            descriptors,
            copy=copy,
            ticket=ticket,
            failed=failed,
            db_kwargs=db_kwargs,
            pure=False,
            retries=retries,
        )
        try:
            receipts = client.gather(parts)
        except Exception:
            # Dask cannot stop a running task, and one that outlived the job would leave its files behind.
            failed.set()
            distributed.wait([part for part in parts if not part.cancelled()])
            failed.clear()
            raise
        finally:
            client.cancel(parts)
        published = _step(job, copy, step="publish", receipts="\n".join(receipts))
    return ExportResult(published["rows"], published["bytes"], published["files"])


def _split(
    sql: str, uri: _Uri, parameters: _Parameters, npartitions: int | None, db_kwargs: _Options
) -> tuple[list[bytes], pa.Schema]:
    options = dict(db_kwargs or {})
    if uri is not None:
        options["ursus.read_only"] = True  # works beside the process that writes the directory
    with dbapi.connect(uri, db_kwargs=options, autocommit=True) as conn, conn.cursor() as cur:
        if npartitions is not None:
            cur.adbc_statement.set_options(**{"ursus.partitions": npartitions})
        return cur.adbc_execute_partitions(sql, parameters)


def _read(descriptor: bytes, db_kwargs: _Options) -> pd.DataFrame:
    with dbapi.connect(db_kwargs=db_kwargs, autocommit=True) as conn, conn.cursor() as cur:
        cur.adbc_read_partition(descriptor)
        return _to_pandas(cur.fetch_arrow_table())


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=lambda t: None if pa.types.is_dictionary(t) else pd.ArrowDtype(t))


def _stage(descriptor: bytes, copy: str, ticket: str, failed: distributed.Event, db_kwargs: _Options) -> str:
    """Write one partition under hidden names that are this attempt's own, and return their receipt."""
    if failed.is_set():
        return ""
    with dbapi.connect(db_kwargs=db_kwargs, autocommit=True) as conn, conn.cursor() as cur:
        return str(_step(cur, copy, step="stage", job=ticket, partition=descriptor)["receipt"])


def _step(cur: dbapi.Cursor, copy: str, **options: str | bytes) -> Any:
    cur.adbc_statement.set_options(**{f"ursus.export.{key}": value for key, value in options.items()})
    return cur.execute(copy).fetch_arrow_table().to_pylist()[0]


def _copy_statement(
    dest: str | os.PathLike[str],
    column_lists: Mapping[str, str | Sequence[str] | None],
    mode: str,
    options: Mapping[str, str | int | bool],
) -> str:
    """Say where and how to write. The rows come from the partitions, so the query here is never run."""
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    clauses = [*filter(None, [_MODES[mode]])]
    for name, names in column_lists.items():
        if names:
            columns = [names] if isinstance(names, str) else names
            clauses.append(name + " (" + ", ".join(_sql.name(column) for column in columns) + ")")
    for name, value in options.items():
        clauses.append(_sql.name(name) + " " + (_text(value) if isinstance(value, int) else _sql.literal(_text(value))))
    path = os.fspath(dest)
    if "://" not in path:
        path = os.path.abspath(path)  # a worker has its own working directory
    return "COPY (SELECT 1) TO " + _sql.literal(path) + (" (" + ", ".join(clauses) + ")" if clauses else "")
