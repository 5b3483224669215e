"""Queries over URLs, from a server on loopback."""

import functools
import glob
import http.server
import os
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_ursus import dbapi
from memory_support import MB, answer, refusal
from support import CLI, run

QUERY = "?sig=hidden*&name=x.arrow"


@pytest.fixture
def site(tmp_path):
    """Python's own server, which has no ranges. Yields its address with a password, and the paths that it is asked."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    (tmp_path / "a.csv").write_text("n\n1\n2\n")
    (tmp_path / "bad.parquet").write_text("no Parquet file")
    pq.write_table(pa.table({"n": [3]}), tmp_path / "b.parquet")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://me:hidden@127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_a_url_is_downloaded_once_and_shown_without_secrets(site):
    base, asked = site
    shown = base.replace("me:hidden@", "")
    printed = run(
        CLI, "query", f"SELECT sum(n) AS n, filename FROM read_csv('{base}/a.csv{QUERY}', filename = true) GROUP BY 2"
    )
    assert printed == f"n,filename\n3,{shown}/a.csv\n"
    assert asked == ["/a.csv" + QUERY]
    assert run(CLI, "query", f"SELECT b.n FROM '{base}/b.parquet{QUERY}'") == "n\n3\n"
    for command in [("query", f"EXPLAIN FROM '{base}/b.parquet{QUERY}'"), ("inspect", f"{base}/b.parquet{QUERY}")]:
        printed = run(CLI, *command)
        assert f"{shown}/b.parquet" in printed
        assert "hidden" not in printed


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM '{}/missing.csv{}'", "404"),
        ("FROM '{}/bad.parquet{}'", "bad.parquet"),
        ("SELECT nothing FROM '{}/a.csv{}'", "nothing"),
        ("SELECT 1 1 '{}/a.csv{}'", "syntax"),
        ("FROM delta_scan('{}/t{}')", "/t"),
        ("COPY (SELECT 1) TO '{}/a.csv{}'", "can only be read"),
    ],
)
def test_no_message_has_a_query_or_a_password(site, mem, sql, message):
    with pytest.raises(dbapi.Error, match=message) as failure:
        mem.execute(sql.format(site[0], QUERY)).fetchall()
    assert "hidden" not in str(failure.value)


def test_an_unsupported_scheme_keeps_its_query_out_of_the_message(mem):
    with pytest.raises(dbapi.Error, match="ftp:// is not supported") as failure:
        mem.execute("FROM 'ftp://127.0.0.1/a.csv?token=hidden'")
    assert "hidden" not in str(failure.value)


def test_a_root_turns_the_network_off(site, tmp_path):
    base, asked = site
    endpoint = base.replace("me:hidden@", "")
    options = {"ursus.files.root": str(tmp_path), "ursus.gcs.endpoint": endpoint, "ursus.s3.endpoint": endpoint}
    with dbapi.connect(db_kwargs=options) as connection, connection.cursor() as cursor:
        for address in [base, base.upper(), "gs://lake", "s3a://lake"]:
            with pytest.raises(dbapi.Error, match="turned off"):
                cursor.execute(f"FROM '{address}/a.csv'")
    assert not asked


def test_a_download_lasts_for_one_statement(site, mem):
    base, asked = site
    query = f"SELECT count(*) FROM '{base}/a.csv' x JOIN '{base}/a.csv' y USING (n)"
    assert mem.execute(query).fetchall() == [(2,)]
    requests = len(asked)
    assert mem.execute(query).fetchall() == [(2,)]
    assert len(asked) == requests + 1
    open_files = [os.path.realpath(link) for link in glob.glob("/proc/self/fd/*")]
    assert not [name for name in open_files if "ursusbridge-download" in name]


def test_a_command_that_reads_a_url_again_does_not_download_it_again(site, tmp_path):
    base, asked = site
    (tmp_path / "late.csv").write_text("n\n" + "1000000\n" * 400_000 + "2.5\n")  # The first guess is wrong.
    run(CLI, "export", f"{base}/late.csv", tmp_path / "late.parquet")
    assert pq.read_table(tmp_path / "late.parquet")["n"][-1].as_py() == 2.5
    run(CLI, "diff", f"{base}/a.csv", tmp_path / "a.csv")
    assert asked == ["/late.csv", "/a.csv"]


def test_a_download_keeps_to_the_memory_limit(site, tmp_path):
    url, _ = site
    value = pa.array(["a" * (40 * MB)])
    pq.write_table(pa.table({name: value for name in "abcd"}), tmp_path / "long.parquet", compression="zstd")
    assert answer(f"SELECT strlen(c) FROM '{url}/long.parquet'") == [40 * MB]
    assert "long.parquet: column" in refusal("query", f"FROM '{url}/long.parquet'")

    (tmp_path / "v1.metadata.json").write_bytes(bytes(70 * MB))
    message = refusal("query", f"FROM iceberg_scan('{url}/v1.metadata.json')").splitlines()[0]
    assert "v1.metadata.json needs 140 MB" in message
    assert "hidden" not in message
