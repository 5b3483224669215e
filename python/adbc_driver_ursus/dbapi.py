"""The DB-API 2.0 interface to ursusbridge."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, cast

import adbc_driver_manager
import adbc_driver_manager.dbapi
from adbc_driver_manager.dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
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
from adbc_driver_ursus import _parameters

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

_BIND_BY_NAME = "adbc.statement.bind_by_name"
_MIXED_TYPES = "ursus.bind.mixed_types"


class Cursor(adbc_driver_manager.dbapi.Cursor):
    """The driver manager's cursor, whose ``executemany`` keeps the type of each value."""

    def executemany(self, operation: bytes | str, seq_of_parameters: Any) -> None:
        """Run a statement for each row of parameters, as ``execute`` would, and as one atomic change."""
        if seq_of_parameters is None or _parameters.is_arrow(seq_of_parameters):
            super().executemany(operation, seq_of_parameters)
            return
        bound = _parameters.convert(seq_of_parameters)
        if bound is None:
            super().executemany(operation, [])
            return
        with self._option(_BIND_BY_NAME, bound.by_name), self._option(_MIXED_TYPES, bound.mixed_types):
            super().executemany(operation, bound.batch)

    @contextlib.contextmanager
    def _option(self, key: str, value: bool) -> Iterator[None]:
        before = self.adbc_statement.get_option(key)
        self.adbc_statement.set_options(**{key: str(value).lower()})
        try:
            yield
        finally:
            self.adbc_statement.set_options(**{key: before})


class Connection(adbc_driver_manager.dbapi.Connection):
    """The driver manager's connection, which makes this module's cursors.

    The base class names the classes of what it creates, and tracks them in private, so they are changed afterwards.
    """

    def cursor(self, *args: Any, **kwargs: Any) -> Cursor:
        """Create a cursor."""
        cursor = super().cursor(*args, **kwargs)
        cursor.__class__ = Cursor
        return cast(Cursor, cursor)

    def adbc_clone(self) -> "Connection":
        """Open another connection to the same database."""
        clone = super().adbc_clone()
        clone.__class__ = Connection
        return cast(Connection, clone)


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
