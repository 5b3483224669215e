"""Each way to install or build the driver, tried from outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import adbc_driver_sqlite
import pyarrow.parquet as pq
import pytest
from support import ROOT, need, run, run_python

VERSION = re.search(r'Number = "(.+)"', (ROOT / "internal" / "base" / "version" / "version.go").read_text())[1]
JOB = "SELECT origin, count(*) n, sum(delay) s FROM '{}' WHERE delay > 15 GROUP BY origin ORDER BY n DESC"
BY_NAME = """
    from adbc_driver_manager import dbapi
    with dbapi.connect(driver="ursus") as conn:
        print(conn.adbc_get_info()["driver_version"].lstrip("v"))
"""


def clean_env(**variables):
    ours = ("PYTHONPATH", "ADBC_DRIVER_URSUS_LIBRARY", "ADBC_DRIVER_PATH", "XDG_CONFIG_HOME", "PREFIX")
    ours += ("VIRTUAL_ENV", "CONDA_PREFIX")
    return {k: v for k, v in os.environ.items() if k not in ours} | {k: str(v) for k, v in variables.items()}


def main_job():
    return JOB.format(need("URSUSBRIDGE_CORPUS") + "/flights/flights-3m.parquet")


def check_main_job(path):
    first = [tuple(row.values()) for row in pq.read_table(path)[:2].to_pylist()]
    assert first == [("ORD", 41079, 2298634), ("DFW", 34012, 1717405)]


def check_package(requirement, tmp_path):
    """Install into a new environment, which borrows only its dependencies from this one."""
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    (site,) = (tmp_path / "venv").glob("lib/*/site-packages")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement, env=clean_env())
    (site / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    script = """
        import sys, adbc_driver_ursus.dbapi
        with adbc_driver_ursus.dbapi.connect() as conn, conn.cursor() as cur:
            cur.execute(f"COPY ({sys.argv[1]}) TO 'out.parquet'")
            print(adbc_driver_ursus.__version__, conn.adbc_get_info()["driver_version"].lstrip("v"))
            print(adbc_driver_ursus._driver_path())
        import sqlalchemy
        with sqlalchemy.create_engine("ursus://").connect() as conn:  # found by the package's entry point
            assert conn.scalar(sqlalchemy.text("SELECT 7")) == 7
    """
    output = run_python(script, main_job(), python=python, cwd=tmp_path, env=clean_env())
    assert output.splitlines() == [f"{VERSION} {VERSION}", f"{site}/adbc_driver_ursus/libadbc_driver_ursus.so"]
    check_main_job(tmp_path / "out.parquet")

    command = tmp_path / "venv" / "bin" / "ursusbridge"
    run(command, "export", main_job(), "command.parquet", cwd=tmp_path, env=clean_env())
    check_main_job(tmp_path / "command.parquet")
    # The command finds a driver in its own environment, which is not activated.
    (site / "adbc_driver_sqlite").symlink_to(Path(adbc_driver_sqlite.__file__).parent)
    run(command, "export", "--from-driver", "sqlite", "SELECT 7 n", "sqlite.parquet", cwd=tmp_path, env=clean_env())
    assert pq.read_table(tmp_path / "sqlite.parquet").to_pylist() == [{"n": 7}]


def test_install_for_the_user(tmp_path):
    env = clean_env(HOME=tmp_path)
    run(ROOT / "scripts" / "install.sh", env=env)
    assert run(tmp_path / ".local" / "bin" / "ursusbridge", "--version").split()[-1] == VERSION
    assert run_python(BY_NAME, env=env, cwd=tmp_path).strip() == VERSION


def test_install_under_a_prefix(tmp_path):
    prefix = tmp_path / 'it\'s a "pre\\fix"'
    assert "ADBC_DRIVER_PATH" in run(ROOT / "scripts" / "install.sh", env=clean_env(PREFIX=prefix.name), cwd=tmp_path)
    env = clean_env(HOME=tmp_path, ADBC_DRIVER_PATH=prefix / "etc" / "adbc" / "drivers")
    assert run_python(BY_NAME, env=env).strip() == VERSION


def test_install_for_a_packager(tmp_path):
    run(ROOT / "scripts" / "install.sh", env=clean_env(PREFIX="/opt/u", DESTDIR=tmp_path))
    assert '"/opt/u/lib/libadbc_driver_ursus.so"' in (tmp_path / "opt/u/etc/adbc/drivers/ursus.toml").read_text()
    assert (tmp_path / "opt/u/lib/libadbc_driver_ursus.so").is_file()


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts" / "dist.sh", env=clean_env(DIST=out, PYTHON=sys.executable))
    return out


@pytest.mark.build
def test_archive(dist, tmp_path):
    (archive,) = dist.glob(f"ursusbridge-{VERSION}-*.tar.gz")
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    (unpacked,) = tmp_path.iterdir()
    for licence in ("go/LICENSE", "github.com/apache/arrow-go/v18/NOTICE.txt", "github.com/spf13/cobra/LICENSE.txt"):
        assert (unpacked / "licenses" / licence).stat().st_size > 0
    in_place = clean_env(HOME=tmp_path, ADBC_DRIVER_PATH=unpacked, LD_LIBRARY_PATH=unpacked)
    assert run_python(BY_NAME, env=in_place).strip() == VERSION

    run(unpacked / "install.sh", env=clean_env(HOME=tmp_path))
    shutil.rmtree(unpacked)
    assert run_python(BY_NAME, env=clean_env(HOME=tmp_path)).strip() == VERSION
    run(tmp_path / ".local" / "bin" / "ursusbridge", "export", main_job(), "out.parquet", cwd=tmp_path)
    check_main_job(tmp_path / "out.parquet")


@pytest.mark.build
def test_dbc_package(dist, tmp_path):
    (package,) = dist.glob(f"ursus_*_v{VERSION}.tar.gz")
    env = clean_env(HOME=tmp_path)
    run(sys.executable, "-m", "dbc", "install", "--no-verify", package, env=env, stdin=subprocess.DEVNULL)
    assert run_python(BY_NAME, env=env, cwd=tmp_path).strip() == VERSION
    (notice,) = tmp_path.glob(".config/adbc/drivers/ursus_*/NOTICE")
    assert "github.com/spf13/cobra/LICENSE.txt" in notice.read_text()
    script = """
        import sys, adbc_driver_manager.dbapi
        with adbc_driver_manager.dbapi.connect(driver="ursus") as conn, conn.cursor() as cur:
            cur.execute(f"COPY ({sys.argv[1]}) TO 'out.parquet'")
    """
    run_python(script, main_job(), env=env, cwd=tmp_path)
    check_main_job(tmp_path / "out.parquet")


@pytest.mark.build
def test_wheel(dist, tmp_path):
    (wheel,) = dist.glob(f"adbc_driver_ursus-{VERSION}-py3-none-*.whl")
    assert not wheel.name.endswith("-any.whl")
    with zipfile.ZipFile(wheel) as contents:
        assert {"adbc_driver_ursus/py.typed", "adbc_driver_ursus/licenses/go/LICENSE"} <= set(contents.namelist())
    check_package(wheel, tmp_path)


@pytest.mark.build
def test_git_url(tmp_path):
    # A new repository of the working tree, so that uncommitted changes are tested too.
    repository = tmp_path / "repository"
    run("git", "init", "-q", repository)
    git = ["git", f"--git-dir={repository}/.git", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email="]
    run(*git, "add", "-A", cwd=ROOT)
    run(*git, "commit", "-q", "--no-gpg-sign", "-m", "snapshot", cwd=ROOT)
    check_package(f"git+file://{repository}#subdirectory=python", tmp_path)


@pytest.mark.build
def test_own_frames_from_a_separate_module(tmp_path):
    example, module = ROOT / "examples" / "frames", "github.com/ursusbridge/ursusbridge"
    shutil.copy(example / "main.go", tmp_path)
    run("go", "mod", "init", "example.com/frames", cwd=tmp_path)
    run("go", "mod", "edit", f"-require={module}@v0.0.0", f"-replace={module}={ROOT}", cwd=tmp_path)
    shutil.copy(ROOT / "go.sum", tmp_path)
    run("go", "build", "-mod=mod", "-buildmode=c-shared", "-o", "libframes.so", ".", cwd=tmp_path)

    output = run(sys.executable, example / "query.py", "./libframes.so", cwd=tmp_path)
    assert output == "[('north', -4.0), ('south', 23.0)]\n"
    # Two databases show the same addresses only if neither copied the frame. Our own library loads beside it.
    script = """
        import sys, adbc_driver_manager.dbapi, adbc_driver_ursus.dbapi
        from support import addresses
        def fetch(table):
            with adbc_driver_manager.dbapi.connect(driver=sys.argv[1]) as conn, conn.cursor() as cur:
                return cur.execute(f"SELECT * FROM {table}").fetch_arrow_table()
        first, second, lazy = fetch("readings"), fetch("readings"), fetch("first_readings")
        assert len(addresses(first)) == 3 and addresses(first) == addresses(second) == addresses(lazy)
        with adbc_driver_ursus.dbapi.connect() as conn, conn.cursor() as cur:
            print(cur.adbc_ingest("t", lazy))
    """
    assert run_python(script, tmp_path / "libframes.so") == "3\n"


@pytest.mark.build
def test_cgocheck2(tmp_path):
    """With this check compiled in, a Go pointer that reaches C unpinned aborts the process."""
    library = tmp_path / "libadbc_driver_ursus.so"
    build = ["go", "build", "-buildmode=c-shared", "-o", library, "./cmd/libadbc_driver_ursus"]
    run(*build, cwd=ROOT, env=os.environ | {"GOEXPERIMENT": "cgocheck2"})
    tests = [ROOT / "python" / "tests" / f"test_{name}.py" for name in ("arrow", "c", "dbapi", "host")]
    pytest_command = [sys.executable, "-m", "pytest", "-q", "-s", "-p", "no:cacheprovider", "-k", "not directory"]
    assert " passed" in run(*pytest_command, *tests, env=clean_env(ADBC_DRIVER_URSUS_LIBRARY=library))
