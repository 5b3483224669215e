"""The DB-API 2.0 interface to ursusbridge."""

import contextlib
from collections.abc import Mapping

import adbc_driver_manager
from adbc_driver_manager.dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Connection,
    Cursor,
    DatabaseError,
    DataError,
    Date,
    DateFromTicks,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
    Warning,
    apilevel,
    threadsafety,
)

import adbc_driver_ursus

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

paramstyle = "qmark"
Binary = bytes


def connect(
    uri: adbc_driver_ursus._Uri = None,
    *,
    db_kwargs: adbc_driver_ursus._Options = None,
    conn_kwargs: Mapping[str, str] | None = None,
    autocommit: bool = False,
) -> Connection:
    """Connect to a new in-memory database, or to the directory that ``uri`` names.

    As DB-API asks, changes last only once committed, unless ``autocommit`` is true.
    ``Connection.adbc_clone()`` gives another connection to the same database.
    """
    with contextlib.ExitStack() as on_failure:
        database = adbc_driver_ursus.connect(uri, db_kwargs)
        on_failure.callback(database.close)
        handle = adbc_driver_manager.AdbcConnection(database, **(conn_kwargs or {}))
        on_failure.callback(handle.close)
        connection = Connection(database, handle, conn_kwargs, autocommit=autocommit)
        on_failure.pop_all()
        return connection
