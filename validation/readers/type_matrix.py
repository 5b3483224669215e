"""One column of each type, with its extremes and nulls, and a way to compare values across Arrow layouts."""

import math
import uuid
from collections.abc import Callable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
TEXT = ["", "a", "twelve bytes", "thirteen byte", "\0", "é€\U0010ffff", "z" * 5000]
BYTES = [b"", b"\0", b"\x7f", b"\x80", b"\xff" * 200, b"thirteen byte"]


def column(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    return pa.array([None, *values, None, values[0]], kind)


def _decimal(kind: pa.DataType) -> pa.Array:
    top = 10**kind.precision - 1
    return column([Decimal(f"{n}E-{kind.scale}") for n in (-top, -1, 0, 1, top // 7, top)], kind)


def _flat() -> dict[str, pa.Array]:
    arrays = [column([True, False], pa.bool_()), pa.nulls(4)]
    for bits in (8, 16, 32, 64):
        half = 2 ** (bits - 1)
        arrays.append(column([-half, -1, 0, half - 1], pa.type_for_alias(f"int{bits}")))
        arrays.append(column([0, half - 1, half, 2 * half - 1], pa.type_for_alias(f"uint{bits}")))
    for kind, tiny, huge in [(pa.float16(), 6e-8, 65504.0), (pa.float32(), 1e-45, 3e38), (pa.float64(), 5e-324, 1e308)]:
        arrays.append(column([0.0, -huge, -0.0, tiny, math.nan, huge, math.inf, 1.5, -math.inf], kind))
    arrays += [column(TEXT, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
    arrays += [column(BYTES, kind) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())]
    arrays.append(column([b"\0\0\0", b"abc", b"\xff\xff\xff"], pa.binary(3)))
    arrays += [_decimal(pa.decimal128(*digits)) for digits in [(1, 1), (9, 2), (18, 4), (19, 0), (38, 0), (38, 20)]]
    arrays += [_decimal(kind) for kind in (pa.decimal32(9, 2), pa.decimal64(18, 2), pa.decimal256(30, 3))]
    days = [-719162, -1, 0, 2932896]  # the years 1 to 9999
    arrays += [column(days, pa.date32()), column([day * 86_400_000 for day in days], pa.date64())]
    for unit, nanos in NANOS.items():
        day = 86_400 * 10**9 // nanos
        arrays.append(column([0, 1, day - 1], pa.time32(unit) if nanos > 1000 else pa.time64(unit)))
        ticks = [-(9 * 10**18) - 1, -1, 0, 9 * 10**18 + 1] if unit == "ns" else [n * day + 1 for n in days]
        kinds = (pa.timestamp(unit), pa.timestamp(unit, "Europe/Paris"), pa.duration(unit))
        arrays += [column(ticks, kind) for kind in kinds]
    intervals = [(0, 0, 0), (14, -1, 1000), (2**31 - 1, 2**31 - 1, 2**63 - 1), (-(2**31), -(2**31), -(2**63))]
    arrays.append(column(intervals, pa.month_day_nano_interval()))
    named = {str(a.type): a for a in arrays}
    named["uuid"] = column([uuid.UUID(int=n).bytes for n in (0, 2**127, 2**128 - 1)], pa.binary(16)).cast(pa.uuid())
    named["json"] = column(["{}", '[1, "é"]'], pa.string()).cast(pa.json_())
    return named


def _encoded() -> dict[str, pa.Array]:
    def dictionary(values: pa.Array, index: pa.DataType, ordered: bool = False) -> pa.Array:
        return pa.DictionaryArray.from_arrays(column([2, 0, 1], index), values, ordered=ordered)

    words = pa.array(["low", "mid", "high"])
    return {
        "dictionary of string": dictionary(words, pa.int32()),
        "ordered dictionary": dictionary(words, pa.uint8(), ordered=True),
        "dictionary of time32[s]": dictionary(pa.array([0, None, 86_399], pa.time32("s")), pa.int8()),
        "run ends": pa.RunEndEncodedArray.from_arrays([2, 3, 6], pa.array(["a", None, "b"])),
    }


def _nested() -> dict[str, pa.Array]:
    lists = [[1, None, 3], [], [None], [4]]
    point = pa.struct([("x", pa.decimal128(20, 1)), ("tags", pa.list_(pa.string()))])
    points = [{"x": Decimal("-1.5"), "tags": ["a", None]}, {"x": None, "tags": None}, {"x": 2, "tags": []}]
    return {
        "list": column(lists, pa.list_(pa.int32())),
        "large_list": column(lists, pa.large_list(pa.int32())),
        "list_view": column(lists, pa.list_view(pa.int32())),
        "large_list_view": column(lists, pa.large_list_view(pa.int32())),
        "fixed_size_list": column([[1, None], [3, 4]], pa.list_(pa.int32(), 2)),
        "struct": column(points, point),
        "map": column([[("a", 1), ("b", None)], []], pa.map_(pa.string(), pa.int64())),
        "map of lists of structs": column([[(1, [*points, None]), (2, None)], []], pa.map_(pa.int8(), pa.list_(point))),
    }


FLAT = _flat()
MATRIX = FLAT | _encoded() | _nested()


def documented_types() -> dict[str, dict[str, str]]:
    """Returns the table in docs/parquet.md: for each type of the matrix that it names, what each reader makes of it."""
    page = (Path(__file__).parents[2] / "docs" / "parquet.md").read_text()
    lines = page[page.index("| Written |") :].split("\n\n")[0].splitlines()
    (_, *readers), _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    assert len(rows) > 20
    return {name: dict(zip(readers, claims, strict=True)) for name, *claims in rows}


def shapes(array: pa.Array) -> pa.Table:
    """Returns the column as it is, in a list and in a struct."""
    n = len(array)
    holes = pa.array([i == 2 for i in range(n)])
    offsets = [0, 0, 2, 2, *[n] * (n - 3)]
    return pa.table(
        {
            "plain": array,
            "listed": pa.ListArray.from_arrays(offsets, array, mask=holes),
            "wrapped": pa.StructArray.from_arrays([array], ["v"], mask=holes),
        }
    )


def values(data: pa.Array | pa.ChunkedArray, leaf: Callable[[Any], Any] = lambda v: v) -> list[Any]:
    """Returns values that compare equal whatever their layout and unit: times are nanoseconds, floats are text."""
    return [_value(scalar, leaf) for scalar in data]


def _value(scalar: pa.Scalar, leaf: Callable[[Any], Any]) -> Any:
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if isinstance(kind, pa.DictionaryType | pa.RunEndEncodedType | pa.BaseExtensionType):
        return _value(scalar.value, leaf)
    if pa.types.is_struct(kind):
        return tuple(_value(scalar[i], leaf) for i in range(kind.num_fields))
    if pa.types.is_nested(kind):
        return values(scalar.values, leaf)
    if pa.types.is_interval(kind):
        return leaf(tuple(scalar.as_py()))
    if pa.types.is_date(kind):
        return leaf(scalar.value * (86_400 * 10**9 if pa.types.is_date32(kind) else 10**6))
    if pa.types.is_temporal(kind):
        return leaf(scalar.value * NANOS[kind.unit])
    return leaf(repr(scalar.as_py()) if pa.types.is_floating(kind) else scalar.as_py())
