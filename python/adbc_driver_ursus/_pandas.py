"""Decides what becomes of a pandas frame's index. It does not import pandas, which is optional."""

import sys
from typing import Any


def is_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def without_row_numbers(data: Any) -> Any:
    """Drop an index of integers that has no name. Return anything else as it is.

    Such an index is what a filter or a sort leaves of the default one. pyarrow makes a column of it only if its numbers
    are unevenly spaced, so whether two frames had the same columns would depend on their rows.
    """
    if is_frame(data) and data.index.name is None and data.index.dtype.kind in "iu":
        return without_index(data)
    return data


def without_index(data: Any) -> Any:
    """Drop any index, without copying the columns."""
    if not is_frame(data):
        return data
    frame = data.copy(deep=False)
    frame.index = range(len(frame))
    return frame


def with_index(data: Any) -> Any:
    """Make columns of any index, even of a range."""
    if not is_frame(data):
        return data
    import pyarrow as pa

    return pa.Table.from_pandas(data, preserve_index=True)
