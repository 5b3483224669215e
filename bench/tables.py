"""Tables of many shapes, each of 100 to 300 MB in memory.

They are seeded, and kept as Arrow IPC files in the work directory. `BENCH_TABLES="wide text"` picks some of them.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import data
from bench.harness import WORK, output

Random = np.random.Generator

START_MICROS = 1_700_000_000_000_000
HEX_DIGITS = b"0123456789abcdef"
LETTERS = b"eeeeaaaiiooutttnnssrrhldcmfpgwybvk"  # about as often as in English


def characters(rng: Random, rows: int, length: int, alphabet: bytes) -> pa.Array:
    """Random strings of one length."""
    letters = np.frombuffer(alphabet, np.uint8)[rng.integers(0, len(alphabet), rows * length, np.uint8)]
    offsets = np.arange(rows + 1, dtype=np.int32) * length
    return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(letters))


def vocabulary(rng: Random, size: int) -> pa.Array:
    """Made-up words of 3 to 11 letters."""
    words = characters(rng, size, 11, LETTERS).to_pylist()
    return pa.array([word[:length] for word, length in zip(words, rng.integers(3, 12, size), strict=True)])


def skewed(rng: Random, rows: int, values: Any) -> pa.Array:
    """Draws in which the first values are far more common than the last, as in Zipf's law."""
    ranks = (len(values) + 1) ** rng.random(rows) - 1
    return pa.array(values).take(ranks.astype(np.int32))


def join(*parts: Any) -> pa.Array:
    """Concatenate strings, and numbers as text, row by row."""
    texts = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def rising_times(rng: Random, rows: int, mean_gap_micros: int) -> pa.Array:
    gaps = rng.exponential(mean_gap_micros, rows).astype(np.int64)
    return pa.array(START_MICROS + np.cumsum(gaps), pa.timestamp("us"))


def wide(rng: Random) -> pa.Table:
    """1,200 columns of features: floats, counts, flags and labels."""
    rows, labels = 20_000, vocabulary(rng, 40)
    kinds: list[Callable[[], Any]] = [
        lambda: rng.normal(size=rows),
        lambda: rng.random(rows, np.float32),
        lambda: rng.integers(0, 100, rows),
        lambda: pa.array(rng.normal(50, 10, rows).round(1), mask=rng.random(rows) < 0.1),
        lambda: rng.integers(0, 10**6, rows, np.int32),
        lambda: rng.random(rows) < 0.2,
        lambda: rng.random(rows),
        lambda: skewed(rng, rows, labels),
    ]
    return pa.table({f"feature_{i}": kinds[i % len(kinds)]() for i in range(1200)})


def vectors(rng: Random) -> pa.Table:
    """Embeddings of 384 floats."""
    rows, width = 100_000, 384
    floats = rng.standard_normal(rows * width, np.float32)
    return pa.table({"id": np.arange(rows), "embedding": pa.FixedSizeListArray.from_arrays(floats, width)})


def ids(rng: Random) -> pa.Table:
    """Random identifiers: UUIDs as text, digests and 64-bit keys."""
    rows = 1_500_000
    groups = [characters(rng, rows, length, HEX_DIGITS) for length in (8, 4, 4, 4, 12)]
    columns = {
        "uuid": pc.binary_join_element_wise(*groups, "-"),
        "digest": characters(rng, rows, 40, HEX_DIGITS),
        "key": rng.integers(0, 2**63, rows),
        "owner": rng.integers(0, 2**63, 200_000)[rng.integers(0, 200_000, rows)],
    }
    return pa.table(columns)


def requests(rng: Random) -> pa.Table:
    """A web server's log, with URLs and IP addresses."""
    rows, words = 800_000, vocabulary(rng, 20_000)
    hosts = join("https://www.", vocabulary(rng, 2000), ".example/")
    versions = rng.integers(90, 140, 300)
    agents = join("Mozilla/5.0 (X11; Linux x86_64) ", vocabulary(rng, 300), "/", versions, ".0 Safari/537.36")
    page = join(skewed(rng, rows, hosts), skewed(rng, rows, words), "/", skewed(rng, rows, words))
    octets = [rng.integers(1, 255, rows) for _ in range(4)]
    columns = {
        "at": rising_times(rng, rows, 5000),
        "client": join(octets[0], ".", octets[1], ".", octets[2], ".", octets[3]),
        "url": join(page, "?id=", rng.integers(0, 10**9, rows)),
        "agent": skewed(rng, rows, agents),
        "status": skewed(rng, rows, np.array([200, 304, 404, 302, 500], np.int16)),
        "bytes": rng.lognormal(8, 1.5, rows).astype(np.int64),
    }
    return pa.table(columns)


def people(rng: Random) -> pa.Table:
    """Names, and postal and email addresses."""
    rows = 1_200_000
    first, last = skewed(rng, rows, vocabulary(rng, 5000)), skewed(rng, rows, vocabulary(rng, 80_000))
    street = skewed(rng, rows, vocabulary(rng, 30_000))
    columns = {
        "first_name": first,
        "last_name": last,
        "email": join(first, ".", last, rng.integers(0, 100, rows), "@", skewed(rng, rows, vocabulary(rng, 500))),
        "street": join(rng.integers(1, 2000, rows), " ", street, skewed(rng, rows, [" Street", " Road", " Avenue"])),
        "city": skewed(rng, rows, vocabulary(rng, 3000)),
        "postcode": characters(rng, rows, 5, b"0123456789"),
        "born": pa.array(rng.integers(-10_000, 13_000, rows, np.int32), pa.date32()),
    }
    return pa.table(columns)


def text(rng: Random) -> pa.Table:
    """Long real text: the sources of Go and of Python, in passages of up to 8,000 characters."""
    most_bytes, passage = 130_000_000, 8000
    go_root, python_root = Path(output("go", "env", "GOROOT").strip()), Path(os.__file__).parent
    python_files = [path for path in python_root.rglob("*.py") if "site-packages" not in path.parts]
    files = [path for path in sorted(go_root.rglob("*.go")) + sorted(python_files) if path.is_file()]
    names, passages, size = [], [], 0
    for path in files:
        content = path.read_text(encoding="utf-8", errors="replace")
        for start in range(0, len(content), passage):
            names.append(path.name)
            passages.append(content[start : start + passage])
        size += len(content)
        if size > most_bytes:
            break
    return pa.table({"id": np.arange(len(names)), "file": names, "text": passages}).take(rng.permutation(len(names)))


def ticks(rng: Random) -> pa.Table:
    """Market ticks: rising timestamps and counters, and a price that drifts."""
    rows = 3_500_000
    size = 100 * rng.geometric(0.3, rows).astype(np.int32)
    columns = {
        "at": rising_times(rng, rows, 300),
        "sequence": np.arange(rows) + 10**9,
        "symbol": skewed(rng, rows, characters(rng, 500, 4, b"ABCDEFGHIJKLMNOPQRSTUVWXYZ")),
        "price": (50_000 + np.cumsum(rng.integers(-2, 3, rows))) / 100,
        "size": size,
        "volume": np.cumsum(size, dtype=np.int64),
    }
    return pa.table(columns)


def prices(rng: Random) -> pa.Table:
    """Order lines, with prices in cents as integers, floats and decimals."""
    rows = 2_500_000
    cents = rng.lognormal(7.5, 1.2, rows).astype(np.int64)
    quantity = rng.geometric(0.5, rows).astype(np.int32)
    words = np.column_stack([cents * quantity, np.zeros(rows, np.int64)])
    columns = {
        "order": np.cumsum(rng.random(rows) < 0.3),
        "product": rng.integers(0, 50_000, rows, np.int32),
        "quantity": quantity,
        "cents": cents,
        "tax": (cents * 0.19).round() / 100,
        "total": pa.Array.from_buffers(pa.decimal128(12, 2), rows, [None, pa.py_buffer(words)]),
        "currency": skewed(rng, rows, ["USD", "EUR", "GBP", "JPY", "CHF"]),
        "returned": rng.random(rows) < 0.03,
    }
    return pa.table(columns)


def sparse(rng: Random) -> pa.Table:
    """Forty columns, in which 80% to 99% of the values are null."""
    rows, words = 600_000, vocabulary(rng, 5000)
    kinds: list[Callable[[Any], pa.Array]] = [
        lambda mask: pa.array(rng.normal(size=rows), mask=mask),
        lambda mask: pa.array(rng.integers(0, 1000, rows), mask=mask),
        lambda mask: words.take(pa.array(rng.integers(0, len(words), rows), mask=mask)),
        lambda mask: pa.array(START_MICROS + rng.integers(0, 10**13, rows), pa.timestamp("us"), mask=mask),
    ]
    masks = (rng.random(rows, np.float32) < share for share in np.linspace(0.8, 0.99, 40))
    return pa.table({f"answer_{i}": kinds[i % len(kinds)](mask) for i, mask in enumerate(masks)})


def sensors(rng: Random) -> pa.Table:
    """Readings that are mostly random floats, and so hardly compress."""
    rows = 3_000_000
    columns = {"at": rising_times(rng, rows, 500_000), "device": rng.integers(0, 500, rows, np.int32)}
    return pa.table(columns | {axis: rng.normal(size=rows) for axis in "xyz"})


def nested(_: Random) -> pa.Table:
    return pq.read_table(data.nested())


def flights(_: Random) -> pa.Table:
    return pq.read_table(Path(os.environ["URSUSBRIDGE_CORPUS"], "flights", "flights-3m.parquet"))


def lineitem(_: Random) -> pa.Table:
    """The first 1,250,000 rows of TPC-H's lineitem."""
    batches = pq.ParquetFile(data.lineitem()).iter_batches(125_000)
    return pa.Table.from_batches(next(batches) for _ in range(10))


MAKERS = {
    make.__name__: make
    for make in (wide, vectors, ids, requests, people, text, ticks, prices, sparse, sensors, nested, flights, lineitem)
}


def names() -> list[str]:
    """The tables to measure."""
    chosen = os.environ.get("BENCH_TABLES", "").split() or list(MAKERS)
    if unknown := set(chosen) - set(MAKERS):
        raise ValueError(f"BENCH_TABLES names {', '.join(sorted(unknown))}, but the tables are {', '.join(MAKERS)}")
    if "flights" in chosen and not os.environ.get("URSUSBRIDGE_CORPUS"):
        print("URSUSBRIDGE_CORPUS is not set, so the flights table is left out", file=sys.stderr)
        chosen.remove("flights")
    return chosen


def path(name: str) -> Path:
    """The table's IPC file, which is made if it is not there."""
    file = WORK / "tables" / f"{name}.arrow"
    if not file.exists():
        table = MAKERS[name](np.random.default_rng(list(name.encode())))
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.tmp")
        with pa.ipc.new_file(partial, table.schema) as writer:
            writer.write_table(table)
        partial.rename(file)
    return file


def load(name: str) -> pa.Table:
    """The table, in memory of its own."""
    with pa.OSFile(str(path(name))) as file:
        return pa.ipc.open_file(file).read_all()
