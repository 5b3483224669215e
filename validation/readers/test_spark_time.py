"""Spark writes dates and timestamps in its legacy calendar, and reads the same values from our copy."""

import pytest
from tests.support import cli
from type_matrix import values

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

TIMES = [
    *("-0500-02-28 23:59:59", "0001-01-01 00:00:00", "0100-03-01 00:00:00", "1000-02-28 23:30:00.123"),
    *("1000-03-01 00:30:00", "1582-10-04 23:59:59.999", "1582-10-15 00:00:00", "1850-06-01 12:00:00"),
    *("1883-11-18 13:00:00", "1895-01-01 00:00:00", "1899-12-31 12:00:00", "1900-01-02 00:00:00"),
    *("2024-07-01 03:04:05.678", "9999-12-31 00:00:00"),
]
# Each value comes several times, so that the pages use dictionaries.
ROWS = f"""SELECT n, t, t::DATE d, text::TIMESTAMP_NTZ local, array(t, NULL) l, named_struct('m', map(t::DATE, t)) s
    FROM (SELECT n, text, text::TIMESTAMP t FROM range(4), posexplode(array{tuple(TIMES)}) p(n, text)) ORDER BY n"""
SMALL_PAGES = {"parquet.page.row.count.limit": "8", "parquet.page.size.row.check.min": "1"}
BLOOM_FILTERS = {f"parquet.bloom.filter.enabled#{column}": "true" for column in "td"}


@pytest.fixture
def session(spark):
    """Returns a session whose settings are its own."""
    return spark.newSession()


@pytest.mark.parametrize(
    ("zone", "stored_as", "mode", "dictionary"),
    [
        ("America/Los_Angeles", "INT96", "LEGACY", "true"),
        ("Europe/Amsterdam", "TIMESTAMP_MICROS", "LEGACY", "false"),
        ("Asia/Kolkata", "TIMESTAMP_MILLIS", "LEGACY", "true"),
        ("+05:30", "TIMESTAMP_MICROS", "LEGACY", "true"),
        ("Pacific/Apia", "INT96", "LEGACY", "false"),
        ("Asia/Tokyo", "INT96", "CORRECTED", "true"),
    ],
)
def test_a_copy_has_sparks_values(spark, session, parquetio, tmp_path, zone, stored_as, mode, dictionary):
    session.conf.set("spark.sql.session.timeZone", zone)
    session.conf.set("spark.sql.parquet.outputTimestampType", stored_as)
    session.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", mode)
    session.conf.set("spark.sql.parquet.int96RebaseModeInWrite", mode)
    options = SMALL_PAGES | BLOOM_FILTERS | {"parquet.enable.dictionary": dictionary}
    session.sql(ROWS).coalesce(1).write.options(**options).parquet(str(tmp_path / "theirs"))
    [theirs] = (tmp_path / "theirs").glob("*.parquet")
    want = spark.read.parquet(str(theirs)).toArrow()

    copy = tmp_path / "copy.parquet"
    cli("export", f"FROM '{theirs}'", copy)
    for path in copy, parquetio.write(parquetio.read(theirs)):
        got = spark.read.parquet(str(path)).toArrow()
        assert got.schema.types == want.schema.types
        for name in want.column_names:
            assert values(got[name]) == values(want[name]), name

    def filtered(path):
        days, micros = want["d"].cast("int32").to_pylist(), want["t"].cast("int64").to_pylist()
        bounds = [f"d {{}} DATE '1970-01-01' + {day}" for day in sorted(set(days))]
        bounds += [f"t {{}} make_timestamp({micro}) AT TIME ZONE 'UTC'" for micro in sorted(set(micros))]
        counts = [f"(SELECT count(*) FROM '{path}' WHERE {b.format(sign)})" for b in bounds for sign in "=<>"]
        return cli("query", "--format", "csv", f"SELECT unnest([{', '.join(counts)}]) n").stdout.split()[1:]

    counts = filtered(theirs)
    assert counts == filtered(copy)
    assert set(counts[::3]) == {"4"}


def test_an_int96_error_names_the_option_of_sql(spark, tmp_path):
    spark.sql("SELECT TIMESTAMP '9999-01-01' t").write.parquet(str(tmp_path / "d"))
    message = cli("query", f"FROM read_parquet('{tmp_path}/d', int96_unit = 'ns')", status=1).stderr
    assert "with the option int96_unit" in message
    assert "Int96Unit" not in message
