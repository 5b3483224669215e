"""The SQLAlchemy dialect, from pandas, the ORM and SQLAlchemy's own suite."""

import re
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa
from adbc_driver_ursus import dbapi
from sqlalchemy import orm
from support import CLI, ROOT, code_blocks, run

REGISTER = (
    'import sqlalchemy.dialects as d; d.registry.register("ursus", "adbc_driver_ursus.sqlalchemy", "UrsusDialect")'
)
exec(REGISTER)  # a checkout has no entry point; test_install.py tries the wheel's


@pytest.fixture
def engine(uri):
    engine = sa.create_engine(uri or "ursus://")
    yield engine
    engine.dispose()


def test_sqlalchemys_own_suite(tmp_path):
    suite = ROOT / "python" / "sqlalchemy_suite"
    output = run(sys.executable, "-m", "pytest", "-q", "--dburi", f"ursus://{tmp_path}/db", cwd=suite)
    assert int(re.search(r"(\d+) passed", output)[1]) > 1000


def test_the_page(tmp_path):
    script, printed = code_blocks("docs/sqlalchemy.md", "python")
    assert run(sys.executable, "-c", f"{REGISTER}\n{script}", cwd=tmp_path) == printed


@pytest.mark.parametrize("method", [None, "multi"])
def test_pandas_round_trip(engine, method):
    frame = pd.DataFrame(
        {
            "select": [2**53 + 1, 2, 3],
            'a "b" %s :c $1 ?': [0.1, None, 1e300],
            "text": ["it's", None, ""],
            "flag": [True, False, True],
            "at": pd.to_datetime(["2024-01-01 01:02:03.000004", None, "1969-01-01 00:00:00.0"]).as_unit("us"),
            "zoned": pd.to_datetime(["2024-01-01", None, "2024-06-01"], utc=True).as_unit("us"),
        }
    )
    name = "My_%table"
    assert frame.to_sql(name, engine, index=False, method=method) == 3
    frame.to_sql(name, engine, if_exists="replace", index_label="n", method=method)
    pd.testing.assert_frame_equal(pd.read_sql_table(name, engine).drop(columns="n"), frame)
    frame.to_sql(name, engine, if_exists="append", index_label="n", chunksize=2, method=method)
    assert len(pd.read_sql(name, engine)) == 6


def test_keywords_as_names():
    words = [word for (word,) in duckdb.sql("SELECT DISTINCT keyword_name FROM duckdb_keywords()").fetchall()]
    with sa.create_engine("ursus://").begin() as conn:
        for word in words:
            table = sa.Table(word, sa.MetaData(), sa.Column(word, sa.Integer))
            table.create(conn)
            conn.execute(table.insert().values({word: 1}))
            assert conn.scalar(sa.select(sa.column(word)).select_from(table).where(table.c[word] == 1)) == 1
    conn.engine.dispose()


def test_params_and_chunksize(engine):
    for query, params in [
        ("FROM range(?) t(i)", (5,)),
        ("FROM range($n) t(i)", {"n": 5}),
        (sa.text("FROM range(:n) t(i) WHERE i < :n"), {"n": 5}),
    ]:
        chunks = pd.read_sql(query, engine, params=params, chunksize=2)
        assert [chunk["i"].tolist() for chunk in chunks] == [[0, 1], [2, 3], [4]]
    assert pd.read_sql("SELECT sum(i) AS s FROM range(5) t(i)", engine)["s"].dtype == "int64"


def test_time_spans(engine):
    with engine.begin() as conn:
        conn.exec_driver_sql("CREATE TABLE t AS SELECT TIMESTAMP '2024-01-03' - TIMESTAMP '2024-01-01 01:00' AS d")
        assert pd.read_sql("t", conn)["d"].tolist() == [pd.Timedelta(hours=47)]
        assert conn.exec_driver_sql("SELECT INTERVAL 1 MONTH").scalar().months == 1


def test_chunks_stream(engine):
    with engine.connect() as conn:
        chunks = pd.read_sql("FROM range(1000000000000) t(i)", conn, chunksize=3)
        assert next(chunks)["i"].tolist() == [0, 1, 2]
        chunks.close()


def test_transactions(engine):
    count = sa.text("SELECT count(*) FROM t")
    with engine.begin() as conn:
        conn.exec_driver_sql("CREATE TABLE t (n INTEGER)")
    with engine.connect() as writer, engine.connect() as reader:
        writer.exec_driver_sql("INSERT INTO t VALUES (1)")
        assert (writer.scalar(count), reader.scalar(count)) == (1, 0)
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as conn:
        conn.exec_driver_sql("INSERT INTO t VALUES (2)")
    with engine.connect() as conn:
        conn.exec_driver_sql("INSERT INTO t VALUES (3)")
    with engine.connect() as conn:
        assert conn.exec_driver_sql("FROM t").all() == [(2,)]


def test_the_url(tmp_path):
    engine = sa.create_engine(f"ursus://{tmp_path}/db?ursus.integer_sums=int64")
    with engine.begin() as conn:
        conn.exec_driver_sql("CREATE TABLE t AS SELECT typeof(sum(1))")
    engine.dispose()
    run(CLI, "query", "--db", tmp_path / "db", "INSERT INTO t VALUES ('unlocked')")
    with dbapi.connect(tmp_path / "db") as conn, conn.cursor() as cursor:
        assert cursor.execute("FROM t").fetchall() == [("BIGINT",), ("unlocked",)]
    with pytest.raises(sa.exc.ArgumentError, match="absolute path"):
        sa.create_engine("ursus://db")


def test_reflected_types_make_the_same_table(engine):
    values = {
        "BIGINT": 2**53 + 1,
        "HUGEINT": 10**30,
        "DOUBLE": 0.1,
        "DECIMAL(38,0)": Decimal(10**37 + 1),
        "DATE": date(2024, 1, 31),
        "TIMESTAMP WITH TIME ZONE": datetime(2024, 1, 1, tzinfo=UTC),
        "DURATION": timedelta(days=1, microseconds=1),
        "UUID": uuid4(),
        "JSON": {"a": [1, None]},
        "ENUM('it''s', 'b')": "it's",
        "INTEGER[][]": [[1], [2, 3]],
        "DOUBLE[2]": [1.0, 2.0],
        "STRUCT(a INTEGER)": {"a": 1},
    }
    with engine.begin() as conn:
        conn.exec_driver_sql(f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, name in enumerate(values))})")
        copy = sa.Table("t", sa.MetaData(), autoload_with=conn).to_metadata(sa.MetaData(), name="copy")
        copy.create(conn)
        assert [row.column_type for row in conn.exec_driver_sql("DESCRIBE copy")] == list(values)
        conn.execute(copy.insert().values(tuple(values.values())))
        assert conn.execute(copy.select()).one() == tuple(values.values())


def test_reflection_of_definitions(engine):
    with engine.begin() as conn:
        conn.exec_driver_sql("""
            CREATE TABLE t (a INTEGER, b INTEGER DEFAULT 7 CHECK (b > 0), c TEXT UNIQUE, PRIMARY KEY (b, a));
            CREATE UNIQUE INDEX i ON t (c, a); CREATE VIEW v AS SELECT a FROM t
        """)
    inspector = sa.inspect(engine)
    assert inspector.get_pk_constraint("T")["constrained_columns"] == ["b", "a"]
    assert inspector.get_unique_constraints("t") == [{"name": None, "column_names": ["c"]}]
    assert inspector.get_check_constraints("t") == [{"name": None, "sqltext": "((b > 0))"}]
    assert inspector.get_indexes("t") == [{"name": "i", "unique": True, "column_names": ["c", "a"]}]
    assert inspector.get_view_definition("v") == "SELECT a FROM t"
    assert not inspector.has_table("_")


def test_keys_of_many_rows(engine):
    table = sa.Table("t", sa.MetaData(), sa.Column("id", sa.Integer, primary_key=True), sa.Column("s", sa.Text))
    with engine.begin() as conn:
        table.create(conn)
        conn.execute(table.insert(), {"id": 7, "s": "a"})
        conn.execute(table.insert(), [{"s": "b"}, {"s": "c"}])
        assert conn.execute(table.select()).all() == [(7, "a"), (8, "b"), (9, "c")]


def test_the_orm(engine):
    class Base(orm.DeclarativeBase):
        pass

    class City(Base):
        __tablename__ = "city"
        id = orm.mapped_column(sa.Integer, primary_key=True)
        trips = orm.relationship("Trip")

    class Trip(Base):
        __tablename__ = "trip"
        id = orm.mapped_column(sa.Integer, primary_key=True)
        city = orm.mapped_column(sa.ForeignKey("city.id"))

    with pytest.warns(sa.exc.SAWarning, match="no foreign keys"):
        Base.metadata.create_all(engine)
    with orm.Session(engine) as first, orm.Session(engine) as second:
        first.add_all([City(trips=[Trip(), Trip()]), City(trips=[Trip()])])
        second.add(City())
        second.flush()
        first.commit()
        with pytest.raises(sa.exc.DBAPIError, match="40001"):
            second.commit()
        assert first.execute(sa.select(Trip.id, Trip.city).order_by(Trip.id)).all() == [(1, 1), (2, 1), (3, 2)]
