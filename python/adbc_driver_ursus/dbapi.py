"""The DB-API 2.0 interface to ursusbridge."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import adbc_driver_manager
import adbc_driver_manager.dbapi
from adbc_driver_manager._lib import _blocking_call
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
from adbc_driver_ursus import _frames, _parameters, _results
from adbc_driver_ursus._database import _Options, _Uri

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
_INTERRUPTIBLE = "ursus.result.interruptible"
_MIXED_TYPES = "ursus.bind.mixed_types"
_REGISTER = "ursus.register"
_UNREGISTER = "ursus.unregister"

#: The placeholders of psycopg and sqlite3: %s, %(name)s and :name.
_FOREIGN_PLACEHOLDER = re.compile(r"[\s(,=<>](%s|%\(\w+\)s|:[A-Za-z_]\w*)(?=$|[\s),;])")

_T = TypeVar("_T")


def _explain_placeholders(error: ProgrammingError, operation: bytes | str) -> None:
    """Add to the error of a statement whose only placeholders are another driver's."""
    if not isinstance(operation, str) or "?" in operation or "$" in operation:
        return
    if found := _FOREIGN_PLACEHOLDER.search(operation):
        error.args = (f"{error}\nWrite a parameter as ? or as $name, and not as {found[1]}",)


class Cursor(adbc_driver_manager.dbapi.Cursor):
    """The driver manager's cursor, which also binds and fetches wide integers, and keeps the type of each value."""

    #: The result that rows were last fetched from, and the converter for its rows.
    _conversion: tuple[Any, _results.Converter | None] = (None, None)

    def execute(self, operation: bytes | str, parameters: Any = None) -> "Cursor":
        """Run a statement."""
        try:
            self._with_parameters(super().execute, operation, parameters)
        except ProgrammingError as error:
            if parameters is not None:
                _explain_placeholders(error, operation)
            raise
        return self

    def adbc_execute_schema(self, operation: bytes | str, parameters: Any = None) -> Any:
        """Return the schema of a query's result, without running the query."""
        return self._with_parameters(super().adbc_execute_schema, operation, parameters)

    def adbc_execute_partitions(self, operation: bytes | str, parameters: Any = None) -> tuple[list[bytes], Any]:
        """Return the descriptors of a query's result partitions, and the result's schema."""
        return self._with_parameters(super().adbc_execute_partitions, operation, parameters)

    def _with_parameters(self, call: Callable[[Any, Any], _T], operation: bytes | str, parameters: Any) -> _T:
        _frames.refuse_objects(parameters)
        if isinstance(parameters, list | tuple | dict):
            _parameters.refuse_zoned_times(parameters)
        # The base class converts the parameters before it runs anything, so a failure there has changed nothing.
        try:
            return call(operation, parameters)
        except _parameters.UNCONVERTED:
            if parameters is None or _parameters.is_arrow(parameters):
                raise
            bound = _parameters.convert([parameters])
            if bound is None:
                raise
        with self._option(_BIND_BY_NAME, bound.by_name):
            return call(operation, bound.batch)

    def executemany(self, operation: bytes | str, seq_of_parameters: Any) -> None:
        """Run a statement for each row of parameters, as ``execute`` would, and as one atomic change."""
        if seq_of_parameters is None or _parameters.is_arrow(seq_of_parameters):
            _frames.refuse_objects(seq_of_parameters)
            super().executemany(operation, seq_of_parameters)
            return
        bound = _parameters.convert(seq_of_parameters)
        if bound is None:
            super().executemany(operation, [])
            return
        with self._option(_BIND_BY_NAME, bound.by_name), self._option(_MIXED_TYPES, bound.mixed_types):
            try:
                super().executemany(operation, bound.batch)
            except ProgrammingError as error:
                _explain_placeholders(error, operation)
                raise

    def adbc_ingest(self, table_name: str, data: Any, *args: Any, **kwargs: Any) -> int:
        """Load a frame into a table."""
        _frames.refuse_objects(data)
        return super().adbc_ingest(table_name, data, *args, **kwargs)

    def fetchone(self) -> tuple[Any, ...] | None:
        """Fetch a row, or None at the end. A HUGEINT, such as an integer sum, is an ``int``."""
        row = super().fetchone()
        return None if row is None else self._converted([row])[0]

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        """Fetch some rows, as ``fetchone`` gives them."""
        return self._converted(super().fetchmany(size))

    def fetchall(self) -> list[tuple[Any, ...]]:
        """Fetch the remaining rows, as ``fetchone`` gives them."""
        return self._converted(super().fetchall())

    def _converted(self, rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        reader = super().fetch_record_batch()
        if self._conversion[0] is not reader:
            self._conversion = (reader, self._row_converter(reader.schema))
        convert = self._conversion[1]
        return rows if convert is None else [convert(row) for row in rows]

    def _row_converter(self, schema: Any) -> _results.Converter | None:
        return _results.row_converter(schema)

    def fetch_record_batch(self) -> Any:
        """Fetch a pyarrow reader, which streams the result. Ctrl-C cancels a read that has to wait for its batch."""
        reader = super().fetch_record_batch()
        self.connection.adbc_connection.set_options(**{_INTERRUPTIBLE: "true"})
        return reader

    def fetch_df(self) -> Any:
        """Fetch a pandas frame. A HUGEINT column is of integers if all fit 64 bits."""
        return _results.to_pandas(self.fetch_arrow_table())

    def fetch_polars(self) -> Any:
        """Fetch a Polars frame. A HUGEINT column is of integers if all fit 64 bits."""
        return _results.to_polars(self.fetch_arrow_table())

    @contextlib.contextmanager
    def _option(self, key: str, value: bool) -> Iterator[None]:
        before = self.adbc_statement.get_option(key)
        self.adbc_statement.set_options(**{key: str(value).lower()})
        try:
            yield
        finally:
            self.adbc_statement.set_options(**{key: before})


class Connection(adbc_driver_manager.dbapi.Connection):
    """The driver manager's connection, which makes this module's cursors and can query frames in place.

    The base class names the classes of what it creates, and tracks them in private, so they are changed afterwards.
    """

    def cursor(self, *args: Any, **kwargs: Any) -> Cursor:
        """Create a cursor."""
        cursor = super().cursor(*args, **kwargs)
        cursor.__class__ = Cursor
        return cast(Cursor, cursor)

    def commit(self) -> None:
        """Commit. Ctrl-C stops a commit that is still writing its tables, which is then rolled back."""
        _blocking_call(super().commit, (), {}, self.adbc_cancel)

    def adbc_clone(self) -> "Connection":
        """Open another connection to the same database."""
        clone = super().adbc_clone()
        clone.__class__ = Connection
        return cast(Connection, clone)

    def register(self, name: str, data: _frames.Data) -> None:
        """Make a read-only table of a frame, without copying it. Registering a name again replaces it.

        All connections to the database see the table at once. The frame's memory is let go when the table and the
        last result that shares it are gone. A stream is read to its end now.
        """
        _frames.execute(self.adbc_connection, {_REGISTER: name}, data)

    def unregister(self, name: str) -> None:
        """Remove a registered table. Its results stay valid."""
        with adbc_driver_manager.AdbcStatement(self.adbc_connection) as statement:
            statement.set_options(**{_UNREGISTER: _frames.c_string(name)})
            statement.execute_update()


def connect(
    uri: _Uri = None,
    *,
    db_kwargs: _Options = None,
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
