"""ATTACH of SeaweedFS's Iceberg REST catalog, which PyIceberg uses too."""

import http.client
import http.server
import json
import os
import subprocess
import threading
import urllib.parse

import pyarrow as pa
import pytest
import seaweed
from adbc_driver_ursus import dbapi
from iceberg_support import rows_of, sample, with_uuid_and_time
from pyiceberg.catalog.rest import RestCatalog
from seaweed import KEY, SECRET
from support import CLI, run

TOKEN, CLIENT_SECRET = "token-hunter2", "secret-hunter2"


class Gateway(http.server.ThreadingHTTPServer):
    """Stands before the catalog, which has no tokens, vends no credentials and loses no replies."""

    def __init__(self, catalog, storage):
        super().__init__(("127.0.0.1", 0), Handler)
        self.catalog = catalog.removeprefix("http://")
        self.storage = storage
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tokens = {TOKEN}
        # Each of these takes the place of one commit. It gets a function that passes the commit on.
        self.commits = []


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path == "/v1/oauth/tokens":
            answer = self.issue_token(body.decode())
        elif token not in self.server.tokens:
            answer = 401, {"error": {"message": f"the token {token} is unknown"}}
        elif b'"requirements"' in body and self.server.commits:
            answer = self.server.commits.pop(0)(lambda: self.forward(body))
        else:
            answer = self.forward(body)
        if answer:
            self.send_response(answer[0])
            self.end_headers()
            self.wfile.write(json.dumps(answer[1]).encode())

    do_GET = do_POST = do_DELETE = serve

    def issue_token(self, form):
        if urllib.parse.parse_qs(form)["client_secret"] != [CLIENT_SECRET]:
            return 401, {"error": "invalid_client", "error_description": form}
        self.server.tokens.add("issued-hunter2")
        return 200, {"access_token": "issued-hunter2", "token_type": "bearer", "expires_in": 3600}

    def forward(self, body):
        connection = http.client.HTTPConnection(self.server.catalog)
        connection.request(self.command, self.path, body, {"Content-Type": "application/json"})
        with connection.getresponse() as reply:
            answer = json.loads(reply.read() or "{}")
        connection.close()
        if "metadata" in answer:
            answer["config"] = self.server.storage
        return reply.status, answer


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    """The addresses of the catalog and of its storage. It keeps its tables in a table bucket named warehouse."""
    [port] = seaweed.free_ports(1)
    with seaweed.serve(tmp_path_factory.mktemp("catalog"), catalog_port=port) as (endpoint, _):
        signed = ["--aws-sigv4", "aws:amz:us-east-1:s3tables", "--user", f"{KEY}:{SECRET}"]
        run("curl", "--fail", *signed, "--request", "PUT", f"{endpoint}/buckets", "--json", '{"name": "warehouse"}')
        yield f"http://127.0.0.1:{port}", endpoint


@pytest.fixture(scope="module")
def server(catalog):
    address, endpoint = catalog
    storage = {
        "s3.endpoint": endpoint,
        "s3.region": "us-east-1",
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }
    with Gateway(address, storage) as gateway:
        threading.Thread(target=gateway.serve_forever, args=(0.01,), daemon=True).start()
        yield gateway
        gateway.shutdown()


@pytest.fixture(scope="module")
def theirs(server):
    catalog = RestCatalog("theirs", uri=f"http://{server.catalog}", **server.storage)
    catalog.create_namespace("sales")
    return catalog


@pytest.fixture
def lake(mem, server, theirs):
    mem.execute(f"ATTACH 'warehouse' AS lake (TYPE iceberg, ENDPOINT '{server.url}', TOKEN '{TOKEN}')")
    yield mem
    assert not server.commits


def ids(catalog, name):
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


def test_both_write_and_both_read(lake, theirs):
    rows = with_uuid_and_time(sample())
    table = theirs.create_table("sales.mixed", rows.schema)
    with table.update_spec() as spec:
        spec.add_identity("flag")
    table.append(rows.slice(0, 3))
    lake.adbc_ingest("mixed", rows.slice(3), mode="append", catalog_name="lake", db_schema_name="sales")
    assert rows_of(lake.execute("FROM LAKE.Sales.MIXED").fetch_arrow_table()) == rows_of(rows)
    assert rows_of(table.refresh().scan().to_arrow()) == rows_of(rows)
    table.delete("id < 4")
    lake.execute("INSERT INTO lake.sales.mixed (id, text) VALUES (8, 'new')")
    assert lake.execute("SELECT id FROM lake.sales.mixed WHERE flag IS NULL ORDER BY id").fetchall() == [
        (6,),
        (7,),
        (8,),
    ]
    assert table.refresh().scan("text = 'new'").to_arrow()["id"].to_pylist() == [8]
    assert ("mixed",) in lake.execute("SHOW TABLES FROM lake.sales").fetchall()


def test_definitions(lake, theirs):
    lake.execute(
        "CREATE SCHEMA lake.made; CREATE TABLE lake.made.t (id INT NOT NULL, p STRUCT(a TEXT[]), m MAP(INT, INT))"
    )
    assert [field.required for field in theirs.load_table("made.t").schema().fields] == [True, False, False]
    with pytest.raises(dbapi.IntegrityError, match="NOT NULL"):
        lake.execute("INSERT INTO lake.made.t (m) VALUES (NULL)")
    with pytest.raises(dbapi.Error, match="already exists"):
        lake.execute("CREATE TABLE lake.made.t AS SELECT 1 id")
    with pytest.raises(dbapi.Error, match="stop"):
        lake.execute(
            "CREATE TABLE lake.made.failed AS SELECT CASE WHEN i = 5 THEN 'stop' END::INT v FROM range(9) t(i)"
        )
    assert theirs.list_tables("made") == [("made", "t")]
    lake.execute("CREATE OR REPLACE TABLE lake.made.t AS SELECT range AS id FROM range(3)")
    assert ids(theirs, "made.t") == [0, 1, 2]
    lake.execute("DROP TABLE lake.made.t; DROP TABLE IF EXISTS lake.made.t; DROP SCHEMA lake.made")
    assert ("made",) not in theirs.list_namespaces()


def test_a_write_without_autocommit_says_what_to_pass(server, theirs):
    with dbapi.connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"ATTACH 'warehouse' AS lake (TYPE iceberg, ENDPOINT '{server.url}', TOKEN '{TOKEN}')")
        with pytest.raises(dbapi.Error, match="connect with autocommit=True"):
            cursor.execute("CREATE TABLE lake.sales.manual AS SELECT 1 id")


def test_every_mode_of_an_export(lake, theirs, server):
    for values, options, want in [
        ("(1), (2), (11)", "PARTITION_BY 'truncate(10, id)'", [1, 2, 11]),
        ("(12)", "APPEND", [1, 2, 11, 12]),
        ("(13)", "REPLACE_PARTITIONS", [1, 2, 13]),
        ("(2), (3)", "UPSERT_BY id", [1, 2, 3, 13]),
        ("(4)", "OVERWRITE, PARTITION_BY id", [4]),
    ]:
        lake.execute(f"COPY (FROM (VALUES {values}) t(id)) TO 'lake.sales.modes' ({options})")
        assert ids(theirs, "sales.modes") == want
    command = [CLI, "export", "SELECT 5 id, 'x' note", "lake.sales.modes", "--append"]
    command += ["--merge-schema", "--attach", f"lake={server.url}"]
    subprocess.run(command, check=True, env=os.environ | {"URSUSBRIDGE_ICEBERG_TOKEN": TOKEN})
    table = theirs.load_table("sales.modes")
    assert len(table.snapshots()) == 6
    assert table.scan("note = 'x'").to_arrow()["id"].to_pylist() == [5]


def test_races_with_pyiceberg(lake, theirs, server):
    lake.execute("CREATE TABLE lake.sales.raced AS SELECT range AS id FROM range(2)")

    def first(change):
        server.commits.append(lambda forward: (change(theirs.load_table("sales.raced")), forward())[1])

    first(lambda table: table.append(pa.table({"id": [2]})))
    lake.execute("INSERT INTO lake.sales.raced VALUES (3)")
    assert ids(theirs, "sales.raced") == [0, 1, 2, 3]
    first(lambda table: table.delete("id = 0"))
    with pytest.raises(dbapi.Error, match="another writer has removed"):
        lake.execute("COPY (SELECT 1 id) TO 'lake.sales.raced' (UPSERT_BY id)")
    first(lambda table: table.update_schema().rename_column("id", "key").commit())
    with pytest.raises(dbapi.Error, match="changed its columns"):
        lake.execute("INSERT INTO lake.sales.raced VALUES (4)")
    assert lake.execute("SELECT key FROM lake.sales.raced ORDER BY key").fetchall() == [(1,), (2,), (3,)]


def test_lost_replies_are_settled_by_looking(lake, theirs, server):
    late = []

    def lose_reply(forward):
        forward()

    def hold_up(forward):
        late.append(forward)
        return 504, {}

    def let_the_first_win(forward):
        late.pop()()
        return forward()

    server.commits += [lose_reply]
    lake.execute("CREATE TABLE lake.sales.lost AS SELECT 1 id")
    for value, faults in [(2, [lose_reply]), (3, [lambda _: None]), (4, [hold_up, let_the_first_win])]:
        server.commits += faults
        lake.execute(f"INSERT INTO lake.sales.lost VALUES ({value})")
    server.commits += [hold_up] * 3
    with pytest.raises(dbapi.Error, match="it is not known whether"):
        lake.execute("INSERT INTO lake.sales.lost VALUES (5)")
    assert ids(theirs, "sales.lost") == [1, 2, 3, 4]
    late[0]()
    assert ids(theirs, "sales.lost") == [1, 2, 3, 4, 5]


def test_a_commit_that_is_cancelled_before_its_answer_is_uncertain(lake, theirs, server):
    lake.execute("CREATE TABLE lake.sales.stalled AS SELECT 1 id")
    returned = threading.Event()
    late = []

    def stall(forward):
        late.append(forward)
        lake.adbc_cancel()
        returned.wait(60)

    server.commits += [stall]
    with pytest.raises(dbapi.OperationalError) as failure:
        lake.execute("INSERT INTO lake.sales.stalled VALUES (2)")
    returned.set()
    assert failure.value.sqlstate == "40003"
    late[0]()
    assert ids(theirs, "sales.stalled") == [1, 2]  # Its files were kept for that.


def test_tokens_are_fetched_and_never_shown(mem, server, theirs):
    attach = f"ATTACH '' AS lake (TYPE iceberg, ENDPOINT '{server.url}', {{}})"
    for options, says in [
        ("TOKEN 'wrong-hunter2'", "answered 401"),
        ("CLIENT_ID 'me', CLIENT_SECRET 'wrong-hunter2'", "invalid_client"),
        ("TOKN 'hunter2'", "no option TOKN"),
    ]:
        with pytest.raises(dbapi.Error, match=says) as refusal:
            mem.execute(attach.format(options))
        assert "hunter2" not in str(refusal.value)
    mem.execute(attach.format(f"CLIENT_ID 'me', CLIENT_SECRET '{CLIENT_SECRET}'"))
    mem.execute("CREATE TABLE lake.sales.secret AS SELECT 1 id")
    server.tokens.remove("issued-hunter2")
    shown = str(mem.execute("EXPLAIN FROM lake.sales.secret").fetchall())
    partitions, _ = mem.adbc_execute_partitions("FROM lake.sales.secret")
    assert "hunter2" not in shown + str(partitions) and SECRET not in shown + str(partitions)
    mem.adbc_read_partition(partitions[0])
    assert mem.fetchall() == [(1,)]
