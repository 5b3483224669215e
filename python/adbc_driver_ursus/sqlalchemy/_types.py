"""Maps SQLAlchemy's types to the engine's, and back."""

import datetime
import decimal
import json
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.engine import processors
from sqlalchemy.sql import compiler, sqltypes, type_api

from adbc_driver_ursus import _sql

#: For a Numeric that states no precision. SQL's own default, DECIMAL(18,3), would round most values.
_DEFAULT_DECIMAL = "DECIMAL(38, 10)"


class _Named(sa.types.UserDefinedType[Any]):
    """A type that SQLAlchemy has no class for, such as a STRUCT. Its values pass unchanged."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **kw: Any) -> str:
        return self.name


class _Interval(type_api.NativeForEmulated, sqltypes._AbstractInterval):
    """A DURATION, which is a ``timedelta`` in Python. SQLAlchemy would otherwise store one as a date."""

    __visit_name__ = "duration"

    @classmethod
    def adapt_emulated_to_native(cls, impl: Any, **kw: Any) -> Any:
        return cls()

    @property
    def _type_affinity(self) -> Any:
        return sa.Interval

    def literal_processor(self, dialect: sa.Dialect) -> Any:
        return lambda span: f"CAST({span // datetime.timedelta(microseconds=1)} AS DURATION)"


class _JSONIndex(sa.JSON.JSONIndexType):
    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return lambda key: _json_path([key])

    def literal_processor(self, dialect: sa.Dialect) -> Any:
        return lambda key: _sql.literal(_json_path([key]))


class _JSONPath(sa.JSON.JSONPathType):
    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return _json_path

    def literal_processor(self, dialect: sa.Dialect) -> Any:
        return lambda keys: _sql.literal(_json_path(keys))


def _json_path(keys: Any) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else "." + json.dumps(key, ensure_ascii=False) for key in keys)
    return "$" + "".join(steps)


class _Numeric(sa.Numeric[Any]):
    """Gives a Decimal or a float as asked, whichever the engine computed: a quotient of decimals is a DOUBLE."""

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Any:
        return _number_processor(self, coltype)


class _Float(sa.Float[Any]):
    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Any:
        return _number_processor(self, coltype)


def _number_processor(number: Any, arrow_type: Any) -> Any:
    if not number.asdecimal:
        return processors.to_float
    if pa.types.is_decimal(arrow_type):
        return None
    return processors.to_decimal_processor_factory(decimal.Decimal, number._effective_decimal_return_scale)


COLSPECS: dict[Any, Any] = {
    sa.Interval: _Interval,
    sa.Numeric: _Numeric,
    sa.Float: _Float,
    sa.JSON.JSONIndexType: _JSONIndex,
    sa.JSON.JSONPathType: _JSONPath,
}


class TypeCompiler(compiler.GenericTypeCompiler):
    def visit_float(self, type_: Any, **kw: Any) -> str:
        """Keep all of a Python float, unless a precision asks for less. The engine's FLOAT has 32 bits."""
        return "DOUBLE" if type_.precision is None else f"FLOAT({type_.precision})"

    visit_FLOAT = visit_float

    def visit_NUMERIC(self, type_: Any, **kw: Any) -> str:
        if type_.precision is None:
            return _DEFAULT_DECIMAL if type_.scale is None else f"DECIMAL(38, {type_.scale})"
        return f"DECIMAL({type_.precision}, {type_.scale or 0})"

    visit_DECIMAL = visit_NUMERIC

    def visit_TIMESTAMP(self, type_: Any, **kw: Any) -> str:
        return "TIMESTAMPTZ" if type_.timezone else "TIMESTAMP"

    visit_DATETIME = visit_TIMESTAMP

    def visit_TIME(self, type_: Any, **kw: Any) -> str:
        return "TIMETZ" if type_.timezone else "TIME"  # the engine refuses the first, which is better than losing zones

    def visit_duration(self, type_: Any, **kw: Any) -> str:
        return "DURATION"

    def visit_CLOB(self, type_: Any, **kw: Any) -> str:
        return "VARCHAR"

    def visit_JSON(self, type_: Any, **kw: Any) -> str:
        return "JSON"

    def visit_ARRAY(self, type_: Any, **kw: Any) -> str:
        return self.process(type_.item_type, **kw) + "[]" * int(type_.dimensions or 1)

    def visit_enum(self, type_: Any, **kw: Any) -> str:
        return f"ENUM({', '.join(map(_sql.literal, type_.enums))})" if type_.native_enum else "VARCHAR"


#: An unsigned integer gets the next wider type.
_PLAIN_TYPES: dict[str, Callable[[], Any]] = {
    "BOOLEAN": sa.BOOLEAN,
    "TINYINT": sa.SMALLINT,
    "UTINYINT": sa.SMALLINT,
    "SMALLINT": sa.SMALLINT,
    "USMALLINT": sa.INTEGER,
    "INTEGER": sa.INTEGER,
    "UINTEGER": sa.BIGINT,
    "BIGINT": sa.BIGINT,
    "FLOAT": sa.REAL,
    "DOUBLE": sa.DOUBLE,
    "VARCHAR": sa.VARCHAR,
    "CATEGORICAL": sa.VARCHAR,
    "BLOB": sa.BLOB,
    "DATE": sa.DATE,
    "UUID": sa.UUID,
    "JSON": sa.JSON,
}


def reflect(name: str) -> Any:
    """Return the SQLAlchemy type for the engine's name of a type."""
    if name in _PLAIN_TYPES:
        return _PLAIN_TYPES[name]()
    if name.endswith("[]"):
        item = name
        while item.endswith("[]"):
            item = item.removesuffix("[]")
        return sa.ARRAY(reflect(item), dimensions=(len(name) - len(item)) // len("[]"))
    if name.endswith("]"):  # an array of a fixed size
        return _Named(name)
    if digits := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", name):
        return sa.DECIMAL(int(digits[1]), int(digits[2]))
    if name.startswith("ENUM("):
        return sa.Enum(*(text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", name)))
    if name.startswith("TIMESTAMP"):
        return sa.TIMESTAMP(timezone="WITH TIME ZONE" in name)
    if name.startswith("TIME"):
        return sa.TIME()
    if name.startswith("DURATION"):
        return sa.Interval()
    return _Named(name)
