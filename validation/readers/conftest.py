import json
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest


class Parquetio:
    """Our writer and reader, through the program in convert/."""

    def __init__(self, program: Path, directory: Path):
        self.program, self.directory, self.files = program, directory, 0

    def _run(self, *args: str, data: bytes) -> bytes:
        done = subprocess.run([self.program, *args], input=data, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    def write(self, table: pa.Table, **options) -> Path:
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        self.files += 1
        path = self.directory / f"{self.files}.parquet"
        path.write_bytes(self._run("write", json.dumps(options), data=stream.getvalue().to_pybytes()))
        return path

    def read(self, path: Path) -> pa.Table:
        return pa.ipc.open_stream(self._run("read", data=path.read_bytes())).read_all()


@pytest.fixture(scope="session")
def parquetio(tmp_path_factory) -> Parquetio:
    directory = tmp_path_factory.mktemp("parquetio")
    program = directory / "convert"
    subprocess.run(["go", "build", "-o", program, "./convert"], cwd=Path(__file__).parent, check=True)
    return Parquetio(program, directory)


@pytest.fixture(scope="session")
def duck():
    config = {"enable_external_file_cache": False, "autoinstall_known_extensions": False, "threads": 1}
    with duckdb.connect(config=config) as connection:
        yield connection
