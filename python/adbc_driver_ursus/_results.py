"""Turns the Arrow types that Python's libraries handle badly into those that they handle well.

HUGEINT, the type of an integer sum, arrives as a decimal with a mark on its field. An INTERVAL has months.
"""

import datetime
import functools
from collections.abc import Callable
from typing import Any

import pyarrow as pa

Converter = Callable[[Any], Any]

_TYPE_KEY = b"ursus:type"
_HUGEINT = b"Int128"
_NANOS_PER_MICRO = 1000
_SECONDS_PER_DAY = 24 * 60 * 60


def _is_hugeint(field: Any) -> bool:
    return bool(pa.types.is_decimal(field.type) and (field.metadata or {}).get(_TYPE_KEY) == _HUGEINT)


def row_converter(schema: Any, *, timedeltas: bool = False) -> Converter | None:
    """Return what makes an ``int`` of each HUGEINT in a row, at any depth, or None if there is nothing to convert.

    With ``timedeltas``, it also converts the values of INTERVAL columns.
    """
    interval = pa.month_day_nano_interval()
    return _tuple_converter([_timedelta if timedeltas and f.type == interval else _value_converter(f) for f in schema])


def _timedelta(interval: Any) -> Any:
    """Convert an interval, unless that would lose its months or its nanoseconds."""
    micros, nanos = divmod(interval.nanoseconds, _NANOS_PER_MICRO)
    return interval if interval.months or nanos else datetime.timedelta(days=interval.days, microseconds=micros)


def _tuple_converter(converters: list[Converter | None]) -> Converter | None:
    if not any(converters):
        return None
    return lambda values: tuple(map(_apply, converters, values))


def _value_converter(field: Any) -> Converter | None:
    kind = field.type
    if _is_hugeint(field):
        return int
    if pa.types.is_struct(kind):
        by_name = {child.name: _value_converter(child) for child in kind}
        if not any(by_name.values()):
            return None
        return lambda struct: {name: _apply(by_name[name], value) for name, value in struct.items()}
    if pa.types.is_map(kind):
        item = _tuple_converter([_value_converter(kind.key_field), _value_converter(kind.item_field)])
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        item = _value_converter(kind.value_field)
    else:
        return None
    return item and (lambda items: [_apply(item, value) for value in items])


def _apply(converter: Converter | None, value: Any) -> Any:
    return value if converter is None or value is None else converter(value)


def to_pandas(table: Any) -> Any:
    """Convert a result. A HUGEINT column with nulls becomes ``Int64``, since floats would round it."""
    import pandas as pd

    native = _with_native_columns(table)
    frame = native.to_pandas()
    for i, column in enumerate(native.columns):
        if _is_hugeint(table.field(i)) and column.type == pa.int64() and column.null_count:
            frame.isetitem(i, pd.Int64Dtype().__from_arrow__(column))
    return frame


def to_polars(table: Any) -> Any:
    """Convert a result, by the same interface through which Polars reads the driver's own stream."""
    import polars as pl

    return pl.DataFrame(_with_native_columns(table).to_reader())


def _with_native_columns(table: Any) -> Any:
    """Make int64 of each HUGEINT column, and a duration of each INTERVAL column, if all its values allow that."""
    for i, field in enumerate(table.schema):
        try:
            if _is_hugeint(field):
                column = table.column(i).cast(pa.int64())
            elif field.type == pa.month_day_nano_interval():
                column = _as_duration(table.column(i))
            else:
                continue
        except pa.ArrowInvalid:  # a value does not fit
            continue
        table = table.set_column(i, field.name, column)
    return table


def _as_duration(intervals: Any) -> Any:
    """Count a day as 24 hours. Raise ArrowInvalid for an interval that has months or is too long."""
    import pyarrow.compute as pc

    part = functools.partial(_interval_part, intervals.combine_chunks())
    months, days, nanos = part(pa.int32(), 0), part(pa.int32(), 1), part(pa.int64(), 1)
    if pc.any(pc.not_equal(months, 0)).as_py():
        raise pa.ArrowInvalid("a month has no fixed length")
    rest = nanos.cast(pa.duration("ns"))
    whole_micros = pc.multiply(pc.divide(nanos, _NANOS_PER_MICRO), _NANOS_PER_MICRO)
    if whole_micros.equals(nanos):
        rest = rest.cast(pa.duration("us"))
    whole_days = pc.multiply(days.cast(pa.int64()), _SECONDS_PER_DAY).cast(pa.duration("s"))
    return pc.add_checked(whole_days.cast(rest.type), rest)


def _interval_part(intervals: Any, word: Any, position: int) -> Any:
    """Read one word of each interval, which is laid out as int32 months, int32 days and int64 nanoseconds."""
    import pyarrow.compute as pc

    if len(intervals) == 0:
        return pa.array([], word)
    width = intervals.type.bit_width // word.bit_width
    words = pa.Array.from_buffers(
        word, len(intervals) * width, [None, intervals.buffers()[1]], offset=intervals.offset * width
    )
    return pc.list_element(pa.FixedSizeListArray.from_arrays(words, width, mask=intervals.is_null()), position)
