"""Decides what becomes of a pandas frame's index. It does not import pandas, which is optional."""

import sys
from typing import Any


def is_frame(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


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
