import os

import postgres_server
import pytest
import seaweed
from adbc_driver_ursus import dbapi
from support import LIBRARY, ROOT

# Child processes and Dask's workers use the same package and library as this one.
os.environ["ADBC_DRIVER_URSUS_LIBRARY"] = str(LIBRARY)
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "python"), str(ROOT / "python" / "tests")])
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # or pyarrow's S3 client would look for a metadata server


@pytest.fixture(params=["memory", "directory"])
def uri(request, tmp_path):
    return None if request.param == "memory" else f"ursus://{tmp_path}/db"


@pytest.fixture
def conn(uri):
    with dbapi.connect(uri) as connection:
        yield connection


@pytest.fixture
def cur(conn):
    with conn.cursor() as cursor:
        yield cursor


@pytest.fixture
def mem():
    """A cursor for tests in which storage plays no part."""
    with dbapi.connect(autocommit=True) as connection, connection.cursor() as cursor:
        yield cursor


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with seaweed.serve(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with postgres_server.serve() as server:
        yield server


@pytest.fixture
def pg(postgres, tmp_path):
    """An empty database on the one PostgreSQL server."""
    with postgres.database(tmp_path) as database:
        yield database


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
