import json
import subprocess
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from tests.support import need

SPARK_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # starts faster
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.log.level": "OFF",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",  # compiling takes longer than a few rows do
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.extensions": (
        "io.delta.sql.DeltaSparkSessionExtension,org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"
    ),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",  # or each directory is a task
    "spark.sql.sources.partitionOverwriteMode": "dynamic",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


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


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(need("URSUSBRIDGE_SPARK"))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("LC_ALL", "C.UTF-8")  # Java takes the encoding of file names from the locale
        patch.delenv("SPARK_HOME", raising=False)
        from pyspark.sql import SparkSession

        settings = SPARK_SETTINGS | {"spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
        with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as session:
            yield session
