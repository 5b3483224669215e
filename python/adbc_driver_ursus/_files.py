"""Writes and reads Parquet without a connection."""

import functools
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, get_args

import adbc_driver_manager

from adbc_driver_ursus import _frames, _pandas, _sql
from adbc_driver_ursus._database import _Options, _text, connect

_Path = str | os.PathLike[str]
_Columns = str | Sequence[str] | None

#: Each mode but the first is an option of COPY.
Mode = Literal["create", "overwrite", "append", "replace_partitions"]

_WRITE = "ursus.write"
#: pyarrow makes this column of an index that has no name, unless that is a range.
_UNNAMED_INDEX = "__index_level_0__"
#: The driver's messages name the options of COPY. These are the keywords that stand for them here.
_KEYWORDS = {
    "use OVERWRITE": 'use mode="overwrite"',
    "use MERGE_SCHEMA": "use merge_schema=True",
    "use PARTITION_BY": "use partition_by",
}


def write_parquet(
    data: _frames.Data,
    dest: _Path,
    *,
    mode: Mode = "create",
    format: Literal["parquet", "delta", "iceberg"] | None = None,
    partition_by: _Columns = None,
    upsert_by: _Columns = None,
    merge_schema: bool = False,
    index: bool | None = None,
    compression: Literal["snappy", "zstd", "gzip", "none"] | None = "snappy",
    compression_level: int | None = None,
    encodings: Literal["standard", "compact"] | None = None,
    row_group_size: int | None = None,
    row_group_size_bytes: int | str | None = None,
    file_size_bytes: int | str | None = None,
    bloom_filters: _Columns = None,
    kv_metadata: Mapping[str, str] | None = None,
    verify: bool = False,
    compat: Literal["spark"] | None = None,
    db_kwargs: _Options = None,
) -> int:
    """Stream a frame into a Parquet file, a dataset or a lake table, on disk or S3, and return the number of rows.

    ``data`` is a pandas or Polars frame, anything else with ``__arrow_c_stream__``, or an iterable of such frames.
    It is not copied. Nothing appears at ``dest`` unless all of it was written.

    ``index`` says whether to write a pandas index. By default it is kept, as ``DataFrame.to_parquet`` keeps it.

    The other keywords are the options of SQL's ``COPY``, and a size may be text such as ``"256MB"``.
    ``db_kwargs`` has database options, such as ``ursus.threads`` and ``ursus.s3.region``.
    """
    if isinstance(data, str | os.PathLike):
        raise TypeError("write_parquet takes the frame first, and then the destination")
    if mode not in get_args(Mode):
        raise ValueError(f"mode must be one of {', '.join(get_args(Mode))}, not {mode!r}")
    options: dict[str, object] = {
        "format": format,
        "partition_by": partition_by,
        "upsert_by": upsert_by,
        "merge_schema": merge_schema,
        "compression": _codec(compression),
        "compression_level": compression_level,
        "encodings": encodings,
        "row_group_size": row_group_size,
        "row_group_size_bytes": row_group_size_bytes,
        "file_size_bytes": file_size_bytes,
        "bloom_filters": bloom_filters,
        "kv_metadata": kv_metadata,
        "verify": verify,
        "compat": compat,
    }
    if mode != "create":
        options[mode] = True
    texts = {f"{_WRITE}.{name}": _option_text(value) for name, value in options.items() if value is not None}
    texts[_WRITE] = os.fsdecode(dest)
    prepare = _index_rule(index)
    try:
        if not db_kwargs:
            return _frames.execute(_shared_connection(), texts, data, prepare)
        with connect(None, db_kwargs) as database, adbc_driver_manager.AdbcConnection(database) as connection:
            return _frames.execute(connection, texts, data, prepare)
    except (adbc_driver_manager.Error, ValueError) as error:
        _name_keywords(error)
        raise


def _codec(compression: str | None) -> str | None:
    """Leave the default to the driver. None means no compression, as it does in pandas and pyarrow."""
    return None if compression == "snappy" else compression or "none"


def _index_rule(index: bool | None) -> Callable[[Any], Any]:
    """Return the function that prepares each frame.

    An index without a name is often just what a sort has left of the row numbers. But it may be the rows' only key,
    so it is not dropped unless the caller says so.
    """
    if index is None:
        return _frames.unchanged
    return _pandas.with_index if index else _pandas.without_index


def _name_keywords(error: Exception) -> None:
    """Have an error name the keyword that settles it."""
    message = str(error)
    for option, keyword in _KEYWORDS.items():
        message = message.replace(option, keyword)
    if _UNNAMED_INDEX in message:
        message += f"\n{_UNNAMED_INDEX} is a pandas index. Give index=False, or else index=True, to every write."
    if message != str(error):
        error.args = (message,)


@functools.cache
def _shared_connection() -> adbc_driver_manager.AdbcConnection:
    """Open the one connection for all writes without options, since opening is much of the cost of a small file.

    A write neither changes its connection nor occupies it, so threads can share it.
    """
    return adbc_driver_manager.AdbcConnection(connect())


def _option_text(value: object) -> str:
    """Spell a value as JSON, even a single one, so that no text is taken for a list. An empty list sets nothing."""
    if isinstance(value, Mapping):
        return json.dumps(dict(value)) if value else ""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return json.dumps(list(value)) if value else ""
    return json.dumps([_text(value)])


def read_parquet(
    path: _Path | Sequence[_Path],
    columns: _Columns = None,
    where: str | None = None,
    *,
    parameters: Sequence[Any] | Mapping[str, Any] | None = None,
    db_kwargs: _Options = None,
) -> Any:
    """Read a file, a glob, a dataset or a list of them as one ``pyarrow.Table``.

    ``columns`` names those to read. ``where`` is a condition in SQL, and ``parameters`` has the values of its ``?`` or
    ``$name``. ``db_kwargs`` has database options, such as ``ursus.result.strings`` and ``ursus.s3.region``.
    """
    from adbc_driver_ursus import dbapi  # it imports pyarrow, which writing does not need

    if not isinstance(where, str | None):
        raise TypeError(f'where is a condition in SQL, such as "id > 1", and not a {type(where).__name__}')
    query = f"SELECT {_select_list(columns)} FROM {_source(path)}"
    if where is not None:
        query += f" WHERE ({where}\n)"  # the line ends a comment
    with dbapi.connect(db_kwargs=db_kwargs, autocommit=True) as connection, connection.cursor() as cursor:
        return cursor.execute(_frames.c_string(query), parameters).fetch_arrow_table()


def _select_list(columns: _Columns) -> str:
    if columns is None:
        return "*"
    names = [columns] if isinstance(columns, str) else list(columns)
    if not names:
        raise ValueError("columns must name at least one column, or be None for all")
    return ", ".join(_sql.name(name) for name in names)


def _source(path: _Path | Sequence[_Path]) -> str:
    if isinstance(path, str | os.PathLike):
        return _sql.literal(os.fsdecode(path))
    if isinstance(path, io.IOBase):
        raise TypeError("read_parquet takes a path, and not an open file")
    literals = [_sql.literal(os.fsdecode(one)) for one in path]
    if not literals:
        raise ValueError("the list of paths is empty")
    return f"read_parquet([{', '.join(literals)}])"
