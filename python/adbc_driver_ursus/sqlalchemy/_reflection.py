"""Reflection, from ADBC's GetObjects and from information_schema."""

import re
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import default
from sqlalchemy.engine.reflection import cache

from adbc_driver_ursus.sqlalchemy import _types

_OWN_CATALOG = "ursus"
_TEMP_CATALOG = "temp"
_TEMP_SCHEMA = "main"

_Place = tuple[str, str]  # a catalog and a schema


class Reflection(default.DefaultDialect):
    """The half of the dialect that lists and describes tables. The engine keeps no names of constraints."""

    @cache
    def get_schema_names(self, connection: sa.Connection, **kw: Any) -> list[str]:
        catalogs = _objects(connection, depth="db_schemas", catalog_filter=_OWN_CATALOG)
        return sorted(schema["db_schema_name"] for catalog in catalogs for schema in catalog["catalog_db_schemas"])

    @cache
    def has_schema(self, connection: sa.Connection, schema_name: str, **kw: Any) -> bool:
        return schema_name.lower() in map(str.lower, self.get_schema_names(connection))

    @cache
    def get_table_names(self, connection: sa.Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, self._place(schema), "table")

    @cache
    def get_view_names(self, connection: sa.Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, self._place(schema), "view")

    @cache
    def get_temp_table_names(self, connection: sa.Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, (_TEMP_CATALOG, _TEMP_SCHEMA), "table")

    @cache
    def get_temp_view_names(self, connection: sa.Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, (_TEMP_CATALOG, _TEMP_SCHEMA), "view")

    @cache
    def has_table(self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any) -> bool:
        self._ensure_has_table_connection(connection)
        try:
            self._find(connection, table_name, schema, **kw)
        except sa.exc.NoSuchTableError:
            return False
        return True

    @cache
    def get_columns(self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any) -> Any:
        _, table = self._find(connection, table_name, schema, **kw)
        return [
            {
                "name": column["column_name"],
                "type": _types.reflect(column["xdbc_type_name"]),
                "nullable": column["xdbc_is_nullable"] == "YES",
                "default": column["xdbc_column_def"],
            }
            for column in table["table_columns"]
        ]

    @cache
    def get_pk_constraint(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        _, table = self._find(connection, table_name, schema, **kw)
        return {"name": None, "constrained_columns": next(iter(_keys(table, "PRIMARY KEY")), [])}

    @cache
    def get_unique_constraints(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        _, table = self._find(connection, table_name, schema, **kw)
        return [{"name": None, "column_names": columns} for columns in _keys(table, "UNIQUE")]

    @cache
    def get_foreign_keys(self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any) -> Any:
        """Give none, since the engine has no foreign keys, but fail for a missing table."""
        self._find(connection, table_name, schema, **kw)
        return []

    @cache
    def get_check_constraints(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        rows = self._definitions(connection, "check_constraints", table_name, schema, **kw)
        return [{"name": None, "sqltext": row.check_clause} for row in rows]

    @cache
    def get_indexes(self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any) -> Any:
        indexes: dict[str, Any] = {}
        rows = self._definitions(connection, "index_columns", table_name, schema, **kw)
        for row in sorted(rows, key=lambda row: (row.index_name, row.ordinal_position)):
            empty = {"name": row.index_name, "unique": row.is_unique, "column_names": []}
            indexes.setdefault(row.index_name, empty)["column_names"].append(row.column_name)
        return list(indexes.values())

    @cache
    def get_view_definition(
        self, connection: sa.Connection, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        rows = self._definitions(connection, "views", view_name, schema, **kw)
        if not rows:
            raise sa.exc.NoSuchTableError(view_name)
        return str(rows[0].view_definition)

    def _place(self, schema: str | None) -> _Place:
        return _OWN_CATALOG, str(schema or self.default_schema_name)

    @cache
    def _find(self, connection: sa.Connection, name: str, schema: str | None, **kw: Any) -> tuple[_Place, Any]:
        """Find a table or a view as SQL would: in any case, and among the temporary ones first."""
        temporary = [] if schema else [(_TEMP_CATALOG, _TEMP_SCHEMA)]
        for place in [*temporary, self._place(schema)]:
            for table in _tables(connection, place, depth="all", table_name_filter=_pattern(name)):
                if table["table_name"].lower() == name.lower():
                    return place, table
        raise sa.exc.NoSuchTableError(f"{schema}.{name}" if schema else name)

    def _definitions(self, connection: sa.Connection, listing: str, name: str, schema: str | None, **kw: Any) -> Any:
        place, table = self._find(connection, name, schema, **kw)
        query = (
            f"FROM information_schema.{listing}"
            " WHERE table_catalog = ? AND lower(table_schema) = lower(?) AND table_name = ?"
        )
        return connection.exec_driver_sql(query, (*place, table["table_name"])).all()


def _pattern(name: str) -> str:
    return re.sub(r"[\\%_]", r"\\\g<0>", name)


def _objects(connection: sa.Connection, **filters: Any) -> Any:
    driver: Any = connection.connection.driver_connection
    return driver.adbc_get_objects(**filters).read_all().to_pylist()


def _tables(connection: sa.Connection, place: _Place, **filters: Any) -> list[Any]:
    catalogs = _objects(connection, catalog_filter=place[0], db_schema_filter=_pattern(place[1]), **filters)
    schemas = [schema for catalog in catalogs for schema in catalog["catalog_db_schemas"]]
    return [table for schema in schemas for table in schema["db_schema_tables"]]


def _names(connection: sa.Connection, place: _Place, kind: str) -> list[str]:
    tables = _tables(connection, place, depth="tables")
    return sorted(table["table_name"] for table in tables if table["table_type"] == kind)


def _keys(table: Any, kind: str) -> list[list[str]]:
    return [key["constraint_column_names"] for key in table["table_constraints"] if key["constraint_type"] == kind]
