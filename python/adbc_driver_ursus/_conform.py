"""Gives the later frames of a stream the columns of the first.

pandas and Polars infer the types of each frame by itself, so one missing value turns a chunk's integers into floats.
"""

from collections.abc import Callable

import pyarrow as pa


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return a table in a schema's order and types. Refuse one whose values that would change."""
    if table.schema.equals(schema):
        return table
    names = table.column_names
    if sorted(names) != sorted(schema.names):
        raise ValueError(f"a frame has other columns than the first: {names}, and not {schema.names}")
    columns = table.columns if names == schema.names else table.select(schema.names).columns
    converted = [_converted(column, field) for column, field in zip(columns, schema, strict=True)]
    return pa.Table.from_arrays(converted, schema=schema)


def _converted(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray | pa.Array:
    if column.null_count and not field.nullable:
        raise ValueError(f"column {field.name!r} has nulls, which the first frame does not allow")
    if column.type == field.type:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    misfit = ValueError(
        f"column {field.name!r} is {field.type} in the first frame, which does not hold the {column.type} values "
        "of a later one: give the column one type in all frames, for example by the dtype argument of pd.read_csv"
    )
    if not _casts_exactly(column.type, field.type):
        raise misfit
    try:
        return column.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise misfit from error


def _casts_exactly(source: pa.DataType, target: pa.DataType) -> bool:
    """Tell whether pyarrow's safe cast between two types either keeps every value and its meaning, or fails."""
    if _both(pa.types.is_floating, source, target):
        return bool(source.bit_width <= target.bit_width)
    if _both(pa.types.is_timestamp, source, target):
        return bool(source.tz == target.tz)
    if _both(pa.types.is_dictionary, source, target):
        return source.ordered == target.ordered and _both(_is_text, source.value_type, target.value_type)
    return any(_both(kind, source, target) for kind in (_is_number, _is_text, pa.types.is_decimal))


def _both(is_kind: Callable[[pa.DataType], bool], source: pa.DataType, target: pa.DataType) -> bool:
    return is_kind(source) and is_kind(target)


def _is_number(of: pa.DataType) -> bool:
    return bool(pa.types.is_integer(of) or of in (pa.float32(), pa.float64()))


def _is_text(of: pa.DataType) -> bool:
    return of in (pa.string(), pa.large_string(), pa.string_view())
