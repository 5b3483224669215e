"""Turn the rows of ``executemany`` into Arrow data in which each value has the type that ``execute`` gives it.

pyarrow infers one type for a whole column, and converts the other values to it: a datetime that follows a date loses
its time. So only values that are sure to get the same type are converted together. pyarrow also refuses an
integer past int64 and a nested UUID, so those are given their types here, for ``execute`` too. So are the values that
pyarrow does not know, such as pandas's NaT.
"""

import datetime
import enum
import functools
import itertools
import numbers
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, DataError, ProgrammingError

_NONE = type(None)
_TYPED_BY_CLASS = (_NONE, bool, bytearray, datetime.date, datetime.time, datetime.timedelta, uuid.UUID)

#: What pyarrow raises for a value that it cannot convert by itself.
UNCONVERTED = (OverflowError, NotImplementedError, TypeError, ValueError)
_PANDAS_NULLS = ("NAType", "NaTType")
_COARSE_NUMPY_TIMES = tuple(f"datetime64[{unit}]" for unit in "YMWDhm")

_BIGINT_RANGE = range(-(2**63), 2**63)
_UBIGINT_RANGE = range(2**64)
_HUGEINT_DIGITS = 38
#: The field metadata by which the driver tells a HUGEINT from a DECIMAL(38, 0).
_HUGEINT_METADATA = {"ursus:type": "Int128"}


class _UBigInt(int):
    """An integer that is bound as a UBIGINT."""


class _HugeInt(int):
    """An integer that is bound as a HUGEINT."""


class _Values(NamedTuple):
    """Values of one SQL type."""

    array: pa.Array
    is_hugeint: bool = False

    def field(self, name: str) -> pa.Field:
        return pa.field(name, self.array.type, metadata=_HUGEINT_METADATA if self.is_hugeint else None)

    def as_one_list(self) -> pa.Array:
        return pa.ListArray.from_arrays([0, len(self.array)], self.array, type=pa.list_(self.field("item")))


class Bound(NamedTuple):
    """Rows of parameters, and how the driver is to read them."""

    batch: pa.RecordBatch
    by_name: bool
    mixed_types: bool


class _Column(NamedTuple):
    """One parameter's values, with an array for each type."""

    parts: list[_Values]
    #: The row number of each value of ``parts``. It is empty if they are in row order.
    rows: list[int]

    def is_uniform(self) -> bool:
        """Tell whether the column is one array in row order, with None in every row or in no row."""
        first = self.parts[0].array
        return not self.rows and (first.null_count == 0 or pa.types.is_null(first.type))

    def packed(self) -> _Values:
        """Return the column as the option ``ursus.bind.mixed_types`` takes it: one struct of lists."""
        row_numbers = _Values(pa.array(self.rows, pa.int32()))
        lists = [values.as_one_list() for values in [row_numbers, *self.parts]]
        return _Values(pa.StructArray.from_arrays(lists, names=[str(i) for i in range(len(lists))]))


def is_arrow(data: object) -> bool:
    """Tell whether parameters are Arrow data, whose types are settled."""
    is_capsule = type(data).__name__ == "PyCapsule"
    return is_capsule or hasattr(data, "__arrow_c_array__") or hasattr(data, "__arrow_c_stream__")


def convert(parameters: Iterable[Any]) -> Bound | None:
    """Convert rows that are all sequences or all dicts. Return None if there are none."""
    # A generator may yield one list or dict again and again, so each is copied as it comes.
    rows: list[Any] = [dict(row) if isinstance(row, dict) else tuple(row) for row in parameters]
    if not rows:
        return None
    if len(set(map(type, rows))) > 1:
        raise _invalid("the rows of parameters must be all sequences or all dicts")
    by_name = isinstance(rows[0], dict)
    keys = _shared_keys(rows) if by_name else _positions(rows)
    if not keys:
        no_columns = pa.array([{}] * len(rows), pa.struct([]))
        return Bound(pa.RecordBatch.from_struct_array(no_columns), by_name, mixed_types=False)

    columns = [_convert_column([row[key] for row in rows]) for key in keys]
    mixed_types = len(rows) > 1 and not all(column.is_uniform() for column in columns)
    bound = [column.packed() if mixed_types else column.parts[0] for column in columns]
    schema = pa.schema([values.field(str(key)) for key, values in zip(keys, bound, strict=True)])
    return Bound(pa.record_batch([values.array for values in bound], schema=schema), by_name, mixed_types)


def _invalid(message: str) -> ProgrammingError:
    return ProgrammingError(message, status_code=AdbcStatusCode.INVALID_ARGUMENT)


def _shared_keys(rows: list[dict[Any, Any]]) -> Sequence[Any]:
    """List the keys that every row has. If the SQL needs another, the driver names it."""
    shared = set(rows[0]).intersection(*rows)
    return [key for key in rows[0] if key in shared]


def _positions(rows: list[tuple[Any, ...]]) -> Sequence[Any]:
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        number = next(i for i, row in enumerate(rows) if len(row) != width)
        raise _invalid(f"row {number} has {len(rows[number])} parameters, but row 0 has {width}")
    return range(width)


def refuse_zoned_times(values: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> None:
    """Refuse a time of day that has a zone, at any depth. pyarrow would drop the zone."""
    items = values.values() if isinstance(values, dict) else values
    if not any(issubclass(cls, (datetime.time, list, tuple, dict)) for cls in set(map(type, items))):
        return
    for item in items:
        if isinstance(item, (list, tuple, dict)):
            refuse_zoned_times(item)
        elif isinstance(item, datetime.time) and item.tzinfo is not None:
            message = f"the parameter {item} has a zone, which no TIME holds: pass a datetime, or a time without tzinfo"
            raise DataError(message, status_code=AdbcStatusCode.INVALID_DATA)


def _convert_column(values: list[Any]) -> _Column:
    refuse_zoned_times(values)
    try:
        return _convert_groups(values)
    except UNCONVERTED:  # Such values are rare, so they are looked for only now.
        return _convert_groups([_mark_wide_integer(_plain(value)) for value in values])


def _plain(value: Any) -> Any:
    """Replace a value that pyarrow does not know by the one that it stands for, at any depth."""
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if type(value).__name__ in _PANDAS_NULLS:
        return None
    if type(value).__name__ == "datetime64" and value.dtype.name in _COARSE_NUMPY_TIMES:
        return value.item()
    return value


def _mark_wide_integer(value: Any) -> Any:
    """Give an integer past int64 a class that says its type."""
    if not _is_wide_integer(value):
        return _nested_as_decimals(value)
    return _UBigInt(value) if int(value) in _UBIGINT_RANGE else _HugeInt(value)


def _nested_as_decimals(value: Any) -> Any:
    """Turn the integers past int64 inside lists and dicts into decimals, for which pyarrow infers an exact type."""
    if isinstance(value, (list, tuple)):
        return [_nested_as_decimals(item) for item in value]
    if isinstance(value, dict):
        return {key: _nested_as_decimals(item) for key, item in value.items()}
    return Decimal(value) if _is_wide_integer(value) else value


def _is_wide_integer(value: Any) -> bool:
    """Tell whether a value is an integer past int64, and refuse one that no type holds."""
    if not isinstance(value, int) or int(value) in _BIGINT_RANGE:
        return False
    if abs(value) >= 10**_HUGEINT_DIGITS:
        message = f"an integer parameter has more than {_HUGEINT_DIGITS} digits: pass it as a float or as text"
        raise DataError(message, status_code=AdbcStatusCode.INVALID_DATA)
    return True


def _convert_groups(values: list[Any]) -> _Column:
    groups = _group_by_type(values)
    if groups is None:
        return _Column([_convert_values(values)], [])
    # Several groups may turn out to have one type, and the driver plans once for each array.
    arrays: dict[tuple[str, bool], list[pa.Array]] = defaultdict(list)
    rows: dict[tuple[str, bool], list[int]] = defaultdict(list)
    for group in groups:
        array, is_hugeint = _convert_values([values[row] for row in group])
        key = str(array.type), is_hugeint  # not every extension type can be hashed
        arrays[key].append(array)
        rows[key].extend(group)
    merged = [_Values(pa.concat_arrays(parts), is_hugeint) for (_, is_hugeint), parts in arrays.items()]
    order = list(itertools.chain.from_iterable(rows.values()))
    return _Column(merged, order)


def _convert_values(values: list[Any]) -> _Values:
    """Convert values that share a type, leaving None aside."""
    first = next((value for value in values if value is not None), None)
    if isinstance(first, _UBigInt):
        return _Values(pa.array(values, pa.uint64()))
    if isinstance(first, _HugeInt):
        return _Values(pa.array(values, pa.decimal128(_HUGEINT_DIGITS)), is_hugeint=True)
    try:
        return _Values(pa.array(values))
    except pa.ArrowNotImplementedError:  # pyarrow infers a UUID inside a list or a dict, but cannot build one there.
        inferred = pa.infer_type(values)
        return _Values(pa.array(values, _storage_of(inferred)).cast(inferred))


def _storage_of(inferred: pa.DataType) -> pa.DataType:
    """Return an inferred type without its extension types, at any depth."""
    if pa.types.is_list(inferred):
        return pa.list_(_storage_of(inferred.value_type))
    if pa.types.is_struct(inferred):
        return pa.struct([field.with_type(_storage_of(field.type)) for field in inferred])
    return inferred.storage_type if isinstance(inferred, pa.BaseExtensionType) else inferred


def _group_by_type(values: list[Any]) -> list[list[int]] | None:
    """Return the row numbers of each set of values that share a type, or None if all do, leaving None aside."""
    classes = set(map(type, values)) - {_NONE}
    if len(classes) <= 1 and not any(map(_detail_of, classes)):
        return None
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for row, value in enumerate(values):
        groups[_type_key(value)].append(row)
    return list(groups.values()) if len(groups) > 1 else None


def _type_key(value: object) -> Hashable:
    """Return a key that two values share only if pyarrow gives them one type."""
    cls: type = type(value)
    detail = _detail_of(cls)
    return (cls, detail(value)) if detail else cls


@functools.lru_cache
def _detail_of(cls: type) -> Callable[[Any], Hashable] | None:
    """Return the function that gives what decides a value's type besides its class, or None if nothing does."""
    # NumPy's timedelta64 counts as a number, but each has its own unit.
    is_number = issubclass(cls, numbers.Real) and cls.__name__ != "timedelta64"
    if is_number or issubclass(cls, (str, bytes)) or cls in _TYPED_BY_CLASS:
        return None
    if issubclass(cls, datetime.datetime):
        return _zone_and_unit
    if cls is Decimal:
        return _precision_and_scale
    if cls in (list, tuple):
        return _item_type
    if cls is dict:
        return _field_types
    if cls.__module__ == "numpy":
        return _numpy_type
    return id  # anything else is converted by itself


def _item_type(items: Sequence[Any]) -> Hashable:
    keys = frozenset(map(_type_key, items)) - {_NONE}
    return keys if len(keys) <= 1 else id(items)


def _field_types(fields: dict[Any, Any]) -> Hashable:
    return tuple(fields), tuple(map(_type_key, fields.values()))


def _numpy_type(value: Any) -> Hashable:
    dtype = getattr(value, "dtype", None)
    return id(value) if dtype is None or dtype.hasobject else (dtype, value.ndim)


def _zone_and_unit(value: datetime.datetime) -> Hashable:
    zone = value.tzinfo
    # Parsing makes a new fixed offset for each value, and those compare by value. Other zones may not be hashable.
    key = zone if isinstance(zone, datetime.timezone) else id(zone)
    return key, getattr(value, "unit", None)  # pandas's Timestamp has a unit


def _precision_and_scale(value: Decimal) -> Hashable:
    _, digits, exponent = value.as_tuple()
    return len(digits), exponent
