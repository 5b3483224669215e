"""Hands a frame to a statement, as an Arrow stream."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import adbc_driver_manager
from adbc_driver_manager._lib import _blocking_call


class ArrowStream(Protocol):
    """A pyarrow table or reader, a pandas or Polars frame, or whatever else has Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data = ArrowStream | Iterable[ArrowStream]


def execute(connection: adbc_driver_manager.AdbcConnection, options: Mapping[str, str], data: Data) -> int:
    """Run a statement that has these options over data, and return the number of rows that it reports."""
    raised: list[BaseException] = []  # by the caller's iterator, or for Ctrl-C

    def interrupt() -> None:
        raised.append(KeyboardInterrupt())
        with contextlib.suppress(adbc_driver_manager.Error):  # the statement may have just ended
            statement.cancel()

    with adbc_driver_manager.AdbcStatement(connection) as statement:
        statement.set_options(**{key: c_string(value) for key, value in options.items()})
        statement.bind_stream(_stream_of(data, raised))
        try:
            if hasattr(data, "__arrow_c_stream__") or isinstance(data, Sequence):
                # This is how the driver manager's own cursor hears Ctrl-C while no Python code runs.
                rows: int = _blocking_call(statement.execute_update, (), {}, interrupt)
            else:  # Python raises Ctrl-C in the iterator, even while that waits for its own input
                rows = statement.execute_update()
        except adbc_driver_manager.Error:
            if not raised:
                raise
    if raised:
        raise raised.pop(0)
    return rows


def c_string(text: str) -> str:
    """Refuse text that the C interface would silently cut short."""
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return text


def _stream_of(data: Data, raised: list[BaseException]) -> Any:
    if hasattr(data, "__arrow_c_stream__"):
        return data.__arrow_c_stream__()
    if not isinstance(data, Iterable):
        raise _not_a_frame(data)
    return _join(iter(data), raised).__arrow_c_stream__()


def _join(frames: Iterator[Any], raised: list[BaseException]) -> Any:
    """Make one reader of many frames. Arrow's stream carries only the text of an exception, so that is kept aside."""
    import pyarrow as pa

    def table_of(frame: Any) -> Any:
        if not hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pa.RecordBatch):
            raise _not_a_frame(frame)
        if getattr(getattr(frame, "index", None), "name", None) is not None:
            return pa.Table.from_pandas(frame, preserve_index=True)  # a range would be kept only for the first frame
        return pa.table(frame)

    def batches(tables: Iterator[Any]) -> Iterator[Any]:
        try:
            for table in tables:
                if not table.schema.equals(schema):  # the C interface would read its buffers as the wrong types
                    raise ValueError(f"a frame has other columns than the first:\n{table.schema}\nand not\n{schema}")
                yield from table.to_batches()
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
            raise

    tables = map(table_of, frames)
    first = list(itertools.islice(tables, 1))
    if not first:
        raise ValueError("there are no frames, so the columns are not known")
    schema = first[0].schema
    return pa.RecordBatchReader.from_batches(schema, batches(itertools.chain(_popped(first), tables)))


def _popped(items: list[Any]) -> Iterator[Any]:
    """Yield the items of a list, which does not keep them alive afterwards."""
    while items:
        yield items.pop(0)


def _not_a_frame(data: object) -> TypeError:
    return TypeError(
        f"expected a pandas, Polars or pyarrow frame, or an object with __arrow_c_stream__, not {type(data).__name__}"
    )
