"""Real R and nanoarrow, through Apache's C driver manager, which finds the driver by its manifest."""

import os
import sys

import pyarrow.parquet as pq
import pytest
from support import ROOT, TESTDATA, code_blocks, need, run


@pytest.fixture(scope="module")
def rscript(tmp_path_factory):
    r, home = need("URSUSBRIDGE_R_PREFIX"), tmp_path_factory.mktemp("r")
    glue = home / "manager.so"
    includes = [f"-I{r}/include", f"-I{r}/lib/R/include"]
    libraries = [f"-L{r}/lib", f"-Wl,-rpath,{r}/lib", "-ladbc_driver_manager"]
    run("cc", "-shared", "-fPIC", *includes, TESTDATA / "manager.c", *libraries, "-o", glue)
    run(ROOT / "scripts" / "install.sh", env={**os.environ, "PREFIX": str(home)})

    def call(script, cwd, **variables):
        env = {**os.environ, "ADBC_DRIVER_PATH": f"{home}/etc/adbc/drivers", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
        return run(f"{r}/bin/Rscript", TESTDATA / "manager.R", glue, script, cwd=cwd, env=env | variables)

    return call


def test_client(rscript, uri, tmp_path):
    assert rscript(TESTDATA / "client.R", tmp_path, URI=uri or "ursus://") == "passed\n"


def test_frames(rscript, tmp_path):
    assert rscript(TESTDATA / "frames.R", tmp_path) == "passed\n"
    assert pq.read_table(tmp_path / "numbers" / "k=b").shape == (50_000, 1)


def test_types(rscript, tmp_path):
    assert rscript(TESTDATA / "types.R", tmp_path) == "passed\n"


def test_example(rscript, tmp_path):
    output = rscript(ROOT / "examples" / "r" / "cars.R", tmp_path)
    assert output.split() == ["cyl", "best", "1", "4", "30.4", "2", "6", "21.4", "3", "8", "19.2"]
    assert pq.read_table(tmp_path / "cars.parquet").shape == (32, 11)


@pytest.mark.parametrize("page", ["README.md", "docs/r.md"])
def test_docs(page, rscript, tmp_path):
    script, printed = code_blocks(page, "r")
    (tmp_path / "page.R").write_text(script)
    runs = 2 if page == "docs/r.md" else 1  # the second finds the first one's tables and files
    for _ in range(runs):
        assert rscript(tmp_path / "page.R", tmp_path).split() == printed.split()


def test_attach(rscript, pg, tmp_path):
    (tmp_path / "attach.R").write_text("""
        con <- adbc_connection_init(adbc_database_init(adbc_driver("ursus")))
        execute_adbc(con, sprintf("ATTACH '%s' AS pg (READ_WRITE)", Sys.getenv("URI")))
        execute_adbc(con, "ATTACH 'copy.db' AS lite (DRIVER 'sqlite', READ_WRITE)")
        write_adbc(iris, con, "iris")
        execute_adbc(con, "CREATE TABLE lite.iris AS FROM iris; CREATE TABLE pg.iris AS FROM lite.iris")
    """)
    rscript("attach.R", tmp_path, URI=pg.uri, VIRTUAL_ENV=sys.prefix)
    assert pg.execute('SELECT count(*), max("Species") FROM iris') == [(150, "virginica")]
