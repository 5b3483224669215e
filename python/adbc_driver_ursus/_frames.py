"""Hands a frame to a statement, as an Arrow stream."""

import contextlib
import itertools
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, Protocol

import adbc_driver_manager
from adbc_driver_manager._lib import _blocking_call

from adbc_driver_ursus import _pandas


class ArrowStream(Protocol):
    """A pyarrow table or reader, a pandas or Polars frame, or whatever else has Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data = ArrowStream | Iterable[ArrowStream]


#: The SQLSTATEs of a write that has changed its destination, or may have.
_NOT_UNDONE = ("58PUB", "40003")
#: A request to cancel is lost if the statement has not begun yet, so it is repeated at this interval.
_CANCEL_SECONDS = 0.01
#: A signal that comes just before a wait begins does not end it, so the wait starts anew at this interval.
_SIGNAL_SECONDS = 0.05
#: How to make a frame of what is often mistaken for one, by the name of its class.
_ADVICE = {
    "Series": "call its to_frame()",
    "LazyFrame": "call its collect()",
    "dict": "use pyarrow.table for a dict of columns, or pyarrow.Table.from_pylist for a list of rows",
    "ndarray": "wrap it in a DataFrame",
    "str": "read a file with read_parquet or with SQL",
}


def unchanged(frame: Any) -> Any:
    return frame


def execute(
    connection: adbc_driver_manager.AdbcConnection,
    options: Mapping[str, str],
    data: Data,
    prepare: Callable[[Any], Any] = unchanged,
) -> int:
    """Run a statement that has these options over data, and return the number of rows that it reports.

    Each frame is passed through ``prepare`` first.
    """
    if type(data).__name__ in _ADVICE:
        raise _not_a_frame(data)
    refuse_objects(data)
    raised: list[BaseException] = []  # by the caller's iterator, or for Ctrl-C
    with adbc_driver_manager.AdbcStatement(connection) as statement:
        statement.set_options(**{key: c_string(value) for key, value in options.items()})
        try:
            if hasattr(data, "__arrow_c_stream__"):
                rows = _execute_stream(statement, prepare(data).__arrow_c_stream__(), raised)
            elif isinstance(data, Iterable):
                rows = _execute_batches(statement, *_join(map(prepare, data)), raised)
            else:
                raise _not_a_frame(data)
        except adbc_driver_manager.Error as error:
            if not raised or error.sqlstate in _NOT_UNDONE:
                raise
    if raised:
        raise raised.pop(0)
    return rows


def _cancel(statement: adbc_driver_manager.AdbcStatement) -> None:
    with contextlib.suppress(adbc_driver_manager.Error):  # the statement may not be running
        statement.cancel()


def _execute_stream(statement: adbc_driver_manager.AdbcStatement, stream: Any, raised: list[BaseException]) -> int:
    def interrupt() -> None:
        raised.append(KeyboardInterrupt())
        _cancel(statement)

    statement.bind_stream(stream)
    # This is how the driver manager's own cursor hears Ctrl-C while no Python code runs.
    rows: int = _blocking_call(statement.execute_update, (), {}, interrupt)
    return rows


def _execute_batches(
    statement: adbc_driver_manager.AdbcStatement, schema: Any, batches: Iterator[Any], raised: list[BaseException]
) -> int:
    """Run the statement on another thread, and fetch on this one each batch that it asks for.

    Python then raises Ctrl-C here at once, whether the iterator is waiting for its input or the driver for a server.
    """
    import pyarrow as pa

    requests: queue.SimpleQueue[bool] = queue.SimpleQueue()  # False says that the statement has ended
    replies: queue.SimpleQueue[Any] = queue.SimpleQueue()  # None is the end of the batches
    outcome: Future[int] = Future()

    def fetch() -> Any:
        requests.put(True)
        batch = replies.get()
        if raised:
            raise RuntimeError("the frames have failed")  # Arrow's stream would carry only the exception's text
        return batch

    def relayed() -> Iterator[Any]:
        while (batch := fetch()) is not None:
            yield batch

    def run() -> None:
        try:
            outcome.set_result(statement.execute_update())
        except Exception as error:
            outcome.set_exception(error)
        requests.put(False)

    statement.bind_stream(pa.RecordBatchReader.from_batches(schema, relayed()).__arrow_c_stream__())
    thread = threading.Thread(target=run, name="ursusbridge-frames")
    try:
        thread.start()
        while _interruptible_get(requests):
            replies.put(next(batches, None))
    except BaseException as error:
        raised.append(error)
        replies.put(None)
        while isinstance(error, KeyboardInterrupt) and not outcome.done():
            _cancel(statement)
            thread.join(_CANCEL_SECONDS)
    thread.join()
    return outcome.result()


def _interruptible_get(requests: queue.SimpleQueue[bool]) -> bool:
    while True:
        with contextlib.suppress(queue.Empty):
            return requests.get(timeout=_SIGNAL_SECONDS)


def c_string(text: str) -> str:
    """Refuse text that the C interface would silently cut short."""
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character")
    return text


def refuse_objects(data: object) -> None:
    """Refuse a Polars frame with an Object column, which it would hand over as bare bytes: the objects' addresses."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(data, polars.DataFrame):
        return
    for name, dtype in data.schema.items():
        if dtype == polars.Object:
            raise TypeError(f"column {name!r} has Polars's type Object, which Arrow cannot hold: convert or drop it")


def _join(frames: Iterator[Any]) -> tuple[Any, Iterator[Any]]:
    """Return the schema of the first frame, and the record batches of all."""
    import pyarrow as pa

    from adbc_driver_ursus._conform import conformed

    def table_of(frame: Any) -> Any:
        if not hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pa.RecordBatch):
            raise _not_a_frame(frame)
        refuse_objects(frame)
        if _pandas.is_frame(frame) and frame.index.name is not None:
            return _pandas.with_index(frame)  # a range would be kept only for the first frame
        return pa.table(frame)

    def batches(tables: Iterator[Any]) -> Iterator[Any]:
        for table in tables:
            # The C interface would read the buffers of other types as if they had the first's.
            yield from conformed(table, schema).to_batches()

    tables = map(table_of, frames)
    first = list(itertools.islice(tables, 1))
    if not first:
        raise ValueError("there are no frames, so the columns are not known")
    schema = first[0].schema
    return schema, batches(itertools.chain(_popped(first), tables))


def _popped(items: list[Any]) -> Iterator[Any]:
    """Yield the items of a list, which does not keep them alive afterwards."""
    while items:
        yield items.pop(0)


def _not_a_frame(data: object) -> TypeError:
    name = type(data).__name__
    message = f"expected a pandas, Polars or pyarrow frame, or an object with __arrow_c_stream__, not {name}"
    return TypeError(f"{message}: {_ADVICE[name]}" if name in _ADVICE else message)
