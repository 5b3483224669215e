"""Connections, transactions and the running of statements."""

import threading
from collections.abc import Sequence
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.engine import default

from adbc_driver_ursus import _results, dbapi
from adbc_driver_ursus.sqlalchemy import _compiler, _reflection, _types

_AUTOCOMMIT = "AUTOCOMMIT"
_SNAPSHOT = "REPEATABLE READ"  # the standard's nearest name for snapshot isolation


class _Cursor(dbapi.Cursor):
    @property
    def description(self) -> Any:
        """Give None for a statement without rows, which is how SQLAlchemy tells it from a query."""
        return super().description or None

    def _row_converter(self, schema: Any) -> _results.Converter | None:
        return _results.row_converter(schema, timedeltas=True)


class _ExecutionContext(default.DefaultExecutionContext):
    _last_key: int | None = None

    def create_default_cursor(self) -> Any:
        cursor: Any = self._dbapi_connection.cursor()
        cursor.__class__ = _Cursor
        return cursor

    def get_insert_default(self, column: Any) -> Any:
        """Number an autoincrement key from the greatest so far, since the engine has no sequences.

        Two transactions cannot both keep a number: if both write a table that has a key, the later commit fails.
        """
        if column is not column.table.autoincrement_column:
            return super().get_insert_default(column)  # type: ignore[no-untyped-call]
        if self._last_key is None:
            greatest = sa.select(sa.func.max(sa.type_coerce(column, sa.BigInteger)))
            self._last_key = self.root_connection.scalar(greatest, execution_options=self.execution_options) or 0
        self._last_key += 1
        return self._last_key


class UrsusDialect(_reflection.Reflection):
    """All connections of an engine share one database, which stays open until the engine is disposed of."""

    name = "ursus"
    driver = "adbc"
    default_paramstyle = "numeric_dollar"  # unlike ?, it lets GROUP BY repeat an expression that has a parameter
    supports_statement_cache = True

    statement_compiler = _compiler.StatementCompiler
    ddl_compiler = _compiler.DDLCompiler
    type_compiler_cls = _types.TypeCompiler
    preparer = _compiler.IdentifierPreparer
    execution_ctx_cls = _ExecutionContext
    colspecs = _types.COLSPECS

    supports_native_boolean = True
    supports_native_decimal = True
    supports_native_enum = True
    supports_native_uuid = True
    supports_multivalues_insert = True
    supports_default_values = True
    supports_empty_insert = False
    supports_alter = False  # to SQLAlchemy, this means adding a constraint to a table that exists
    div_is_floordiv = False
    postfetch_lastrowid = False
    preexecute_autoincrement_sequences = True

    def __init__(self, json_serializer: Any = None, json_deserializer: Any = None, **options: Any) -> None:
        options["paramstyle"] = options.get("paramstyle") or self.default_paramstyle
        super().__init__(**options)
        self._json_serializer = json_serializer
        self._json_deserializer = json_deserializer
        self._keeper: dbapi.Connection | None = None  # keeps the database open while the pool has no connection
        self._keeper_lock = threading.Lock()

    @classmethod
    def import_dbapi(cls) -> Any:
        return dbapi

    @classmethod
    def engine_created(cls, engine: sa.Engine) -> None:
        sa.event.listen(engine, "engine_disposed", cast(UrsusDialect, engine.dialect)._close_database)

    def create_connect_args(self, url: sa.URL) -> tuple[Sequence[Any], dict[str, Any]]:
        """Read ``ursus:///dir`` as the driver does, as an absolute path. The URL's query has database options."""
        if url.host or url.port or url.username or url.password:
            raise sa.exc.ArgumentError("the URL must be ursus:// for memory, or ursus:///dir with an absolute path")
        in_memory = url.database in (None, "", ":memory:")
        directory = None if in_memory else "/" + str(url.database).lstrip("/")
        return [], {"uri": directory, "url_options": dict(url.query)}

    def connect(self, *arguments: Any, **options: Any) -> Any:
        with self._keeper_lock:
            if self._keeper is None:
                db_kwargs = options.pop("url_options", {}) | options.pop("db_kwargs", {})
                self._keeper = dbapi.connect(*arguments, db_kwargs=db_kwargs, **options)
            return self._keeper.adbc_clone()

    def _close_database(self, _engine: sa.Engine) -> None:
        with self._keeper_lock:
            if self._keeper is not None:
                self._keeper.close()
                self._keeper = None

    def _get_default_schema_name(self, connection: sa.Connection) -> str:
        return str(connection.exec_driver_sql("SELECT current_schema()").scalar())

    def get_isolation_level_values(self, dbapi_connection: Any) -> Any:
        return [_SNAPSHOT, _AUTOCOMMIT]

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        return _AUTOCOMMIT if self.detect_autocommit_setting(dbapi_connection) else _SNAPSHOT

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        dbapi_connection.adbc_connection.set_autocommit(level == _AUTOCOMMIT)

    def detect_autocommit_setting(self, dbapi_connection: Any) -> bool:
        return bool(dbapi_connection.adbc_connection.get_option("adbc.connection.autocommit") == "true")

    def do_commit(self, dbapi_connection: Any) -> None:
        if not self.detect_autocommit_setting(dbapi_connection):
            dbapi_connection.commit()

    def do_rollback(self, dbapi_connection: Any) -> None:
        if not self.detect_autocommit_setting(dbapi_connection):
            dbapi_connection.rollback()
