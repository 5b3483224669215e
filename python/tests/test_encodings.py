"""`write_parquet` passes on the choice of encodings. validation/readers has other programs read the result."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_manager import ProgrammingError
from adbc_driver_ursus import write_parquet

COUNTER = pa.table({"n": range(5000)})


@pytest.mark.parametrize(("encodings", "has_deltas"), [(None, False), ("standard", False), ("compact", True)])
def test_only_compact_files_have_deltas(encodings, has_deltas, tmp_path):
    path = tmp_path / "counter.parquet"
    write_parquet(COUNTER, path, encodings=encodings)
    assert ("DELTA_BINARY_PACKED" in pq.read_metadata(path).row_group(0).column(0).encodings) == has_deltas
    assert pq.read_table(path).equals(COUNTER)


def test_other_encodings_are_refused(tmp_path):
    with pytest.raises(ProgrammingError, match="use standard or compact"):
        write_parquet(COUNTER, tmp_path / "counter.parquet", encodings="delta")
    assert not list(tmp_path.iterdir())
