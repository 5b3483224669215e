"""What we create is never more readable than what it replaces or joins."""

import errno
import os
import stat
import struct

import pytest
from adbc_driver_ursus import dbapi

# Only root can give a file away. Any other user tests with an owner and a group of their own.
OWNER = (65534, 65533) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
ROWS = "(SELECT i, i % 3 AS k FROM range(9) t(i))"
ACCESS_ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def tree(top):
    return [top, *top.rglob("*")]


def restrict(top, directories, files):
    for path in tree(top):
        os.chown(path, *OWNER)
        path.chmod(directories if path.is_dir() else files)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def assert_restricted(top, directories, files):
    for path in tree(top):
        assert mode(path) == (directories if path.is_dir() else files), path
        assert (path.stat().st_uid, path.stat().st_gid) == OWNER, path


def acl_letting_in(user, rights):
    """Encode, as Linux does, an ACL for the owner and one other user."""
    nobody = 0xFFFFFFFF
    entries = [(0x01, rights | 6, nobody), (0x02, rights, user), (0x04, 0, nobody), (0x10, rights, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *e) for e in [*entries, (0x20, 0, nobody)])


def acl_of(path, name=ACCESS_ACL):
    try:
        return os.getxattr(path, name)
    except OSError as e:
        if e.errno != errno.ENODATA:
            raise
        return None


@pytest.mark.parametrize("bits", [0o600, 0o640, 0o664, 0o440])
def test_a_file(mem, tmp_path, bits):
    out = tmp_path / "out.parquet"
    mem.execute(f"COPY {ROWS} TO '{out}'")
    assert mode(out) == 0o644
    restrict(out, None, bits)
    mem.execute(f"COPY {ROWS} TO '{out}' (OVERWRITE)")
    assert_restricted(out, None, bits)


@pytest.mark.parametrize("how", ["OVERWRITE", "APPEND", "REPLACE_PARTITIONS"])
@pytest.mark.parametrize("directories, files", [(0o700, 0o600), (0o2750, 0o640), (0o775, 0o664)])
def test_a_dataset_while_staged_and_after(mem, tmp_path, how, directories, files):
    out = tmp_path / "out"
    mem.execute(f"COPY (FROM {ROWS} WHERE k < 2) TO '{out}' (PARTITION_BY k)")
    restrict(out, directories, files)
    copy = f"COPY {ROWS} TO '{out}' (PARTITION_BY k, {how})"

    def step(cursor, **options):
        cursor.adbc_statement.set_options(**{f"ursus.export.{key}": value for key, value in options.items()})
        return cursor.execute(copy).fetchone()[-1]

    ticket = step(mem, step="begin")
    with dbapi.connect(autocommit=True) as other, other.cursor() as worker:
        receipt = step(worker, step="stage", job=ticket)
    assert sum(path.is_file() and path.suffix == ".tmp" for path in tree(tmp_path)) == 3
    for path in tmp_path.rglob("*"):
        assert mode(path) & ~(directories if path.is_dir() else files) == 0, path
        assert path.stat().st_gid == OWNER[1], path
    step(mem, step="publish", receipts=receipt)
    assert_restricted(out, directories, files)

    mem.adbc_statement.set_options(**{"ursus.export.step": ""})
    mem.execute(f"COPY (SELECT i, 7 + k AS k FROM {ROWS}) TO '{out}' (PARTITION_BY k, {how})")
    assert_restricted(out, directories, files)


@pytest.mark.parametrize("how", ["OVERWRITE", "APPEND", "REPLACE_PARTITIONS"])
def test_partitions_keep_their_own(mem, tmp_path, how):
    mem.execute(f"COPY (FROM {ROWS} WHERE k < 2) TO '{tmp_path}/out' (PARTITION_BY k)")
    restrict(tmp_path / "out", 0o755, 0o644)
    restrict(tmp_path / "out/k=1", 0o700, 0o600)
    mem.execute(f"COPY {ROWS} TO '{tmp_path}/out' (PARTITION_BY k, {how})")
    assert_restricted(tmp_path / "out/k=0", 0o755, 0o644)
    assert_restricted(tmp_path / "out/k=1", 0o700, 0o600)
    assert_restricted(tmp_path / "out/k=2", 0o700, 0o600)


def test_rows_that_leave_a_private_partition(mem, tmp_path):
    mem.execute(f"COPY {ROWS} TO '{tmp_path}/out' (PARTITION_BY k)")
    (tmp_path / "out/k=1").chmod(0o700)
    mem.execute(f"COPY {ROWS} TO '{tmp_path}/out/' (OVERWRITE)")
    assert [mode(path) for path in (tmp_path / "out").iterdir()] == [0o600]


def test_acls_are_kept_and_not_gained(mem, tmp_path):
    plain, listed, dataset = tmp_path / "plain.parquet", tmp_path / "listed.parquet", tmp_path / "dataset"
    dataset.mkdir()
    os.setxattr(dataset, ACCESS_ACL, acl_letting_in(1001, 5))
    os.setxattr(dataset, DEFAULT_ACL, acl_letting_in(1001, 5))

    def export():
        for path, options in [(plain, ""), (listed, ""), (dataset, ", PARTITION_BY k")]:
            mem.execute(f"COPY {ROWS} TO '{path}' (OVERWRITE{options})")
        return sorted((mode(p), acl_of(p), p.is_dir() and acl_of(p, DEFAULT_ACL)) for p in tree(dataset))

    before = export()
    assert {acl for _, acl, _ in before} == {acl_letting_in(1001, 5), acl_of(next(dataset.glob("*/*")))}
    plain.chmod(0o640)
    os.setxattr(listed, ACCESS_ACL, acl_letting_in(1001, 4))
    os.setxattr(tmp_path, DEFAULT_ACL, acl_letting_in(1002, 5))
    assert export() == before
    assert (mode(plain), acl_of(plain)) == (0o640, None)
    assert acl_of(listed) == acl_letting_in(1001, 4)


@pytest.mark.parametrize("directories, files", [(0o755, 0o600), (0o750, 0o640)])
def test_a_database(tmp_path, directories, files):
    db = tmp_path / "db"
    with dbapi.connect(f"ursus://{db}", autocommit=True) as conn, conn.cursor() as cur:
        cur.execute(f"CREATE TABLE t AS FROM {ROWS}")
        restrict(db, directories, files)
        cur.execute("INSERT INTO t FROM t")
        assert_restricted(db, directories, files)
    with dbapi.connect(f"ursus://{db}", autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("DELETE FROM t WHERE k = 1; CREATE TABLE u AS FROM t")
        assert_restricted(db, directories, files)
