"""Turn the rows of ``executemany`` into Arrow data in which each value has the type that ``execute`` gives it.

pyarrow infers one type for a whole column, and converts the other values to it: a datetime that follows a date loses
its time. So only values that are sure to get the same type are converted together.
"""

import datetime
import functools
import itertools
import numbers
import uuid
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, ProgrammingError

_NONE = type(None)
_TYPED_BY_CLASS = (_NONE, bool, bytearray, datetime.date, datetime.time, datetime.timedelta, uuid.UUID)


class Bound(NamedTuple):
    """Rows of parameters, and how the driver is to read them."""

    batch: pa.RecordBatch
    by_name: bool
    mixed_types: bool


class _Column(NamedTuple):
    """One parameter's values, with an array for each type."""

    arrays: list[pa.Array]
    #: The row number of each value of ``arrays``. It is empty if they are in row order.
    rows: list[int]

    def is_uniform(self) -> bool:
        """Tell whether the column is one array in row order, with None in every row or in no row."""
        first = self.arrays[0]
        return not self.rows and (first.null_count == 0 or pa.types.is_null(first.type))

    def packed(self) -> pa.Array:
        """Return the column as the option ``ursus.bind.mixed_types`` takes it: one struct of lists."""
        arrays = [pa.array(self.rows, pa.int32()), *self.arrays]
        lists = [pa.ListArray.from_arrays([0, len(array)], array) for array in arrays]
        return pa.StructArray.from_arrays(lists, names=[str(i) for i in range(len(lists))])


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
    arrays = [column.packed() if mixed_types else column.arrays[0] for column in columns]
    return Bound(pa.record_batch(arrays, names=[str(key) for key in keys]), by_name, mixed_types)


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


def _convert_column(values: list[Any]) -> _Column:
    groups = _group_by_type(values)
    if groups is None:
        return _Column([pa.array(values)], [])
    # Several groups may turn out to have one type, and the driver plans once for each array.
    arrays: dict[Hashable, list[pa.Array]] = defaultdict(list)
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for group in groups:
        array = pa.array([values[row] for row in group])
        name = str(array.type)  # not every extension type can be hashed
        arrays[name].append(array)
        rows[name].extend(group)
    merged = [pa.concat_arrays(parts) for parts in arrays.values()]
    order = list(itertools.chain.from_iterable(rows.values()))
    return _Column(merged, order)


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
