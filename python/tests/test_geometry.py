"""GEOMETRY and GEOGRAPHY: geopandas, pyarrow and DuckDB write the input, and judge our copy."""

import json
import struct
import subprocess
from pathlib import Path

import duckdb
import geopandas as gpd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from adbc_driver_ursus import dbapi, write_parquet
from geopandas.testing import assert_geodataframe_equal
from support import CLI, need

pytestmark = pytest.mark.usefixtures("in_tmp_path")

POINT = shapely.Point(1, 2).wkb
MERCATOR = pyproj.CRS(3857).to_json_dict()
SHAPES = [
    "POINT (1.5 -2)",
    "POINT Z (1e+20 1e-07 3)",
    "POINT M EMPTY",
    "LINESTRING ZM (1 2 3 4, 5 6 7 8)",
    "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1))",
    "MULTIPOINT (1 2, 3 4)",
    "MULTILINESTRING M ((1 2 3, 4 5 6), EMPTY)",
    "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))",
    "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING EMPTY))",
]
BROKEN = {
    "ends too early": POINT[:-1],
    "it ends too": struct.pack("<BII", 1, 2, 2**32 - 1),
    "bytes follow": POINT + b"\0",
    "byte order is 2": b"\2" + POINT[1:],
    "type is 8": struct.pack("<BII", 1, 8, 0),
    "MultiPolygon holds a Point": struct.pack("<BII", 1, 6, 1) + POINT,
    "nested more than 64": struct.pack("<BII", 1, 7, 1) * 200_000 + POINT,
}


class Wkb(pa.ExtensionType):
    """pyarrow writes Parquet's own types for this."""

    def __init__(self, parameters):
        self.parameters = parameters
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return json.dumps(self.parameters).encode()

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, text):
        return cls(json.loads(text or "{}"))


def geometries(values, **parameters):
    return pa.ExtensionArray.from_storage(Wkb(parameters), pa.array(values, pa.binary()))


def values(cur, query):
    cur.execute(query)
    return [row[0] for row in cur.fetchall()]


def copy(cur, query, options=""):
    cur.execute(f"COPY ({query}) TO 'out.parquet' (OVERWRITE, VERIFY {options})")
    return "out.parquet"


def geo_key(path):
    return json.loads(pq.read_metadata(path).metadata[b"geo"])


def logical_type(path, leaf=0):
    return json.loads(pq.read_metadata(path).schema.column(leaf).logical_type.to_json())


def duckdb_type(path):
    return duckdb.connect().sql(f"SELECT typeof(g) FROM '{path}'").fetchall()[0][0]


def places(crs=3857):
    return gpd.GeoDataFrame({"n": range(6)}, geometry=[shapely.Point(n, -n) for n in range(6)], crs=crs)


@pytest.mark.parametrize("crs", [None, "OGC:CRS84", 4326, 3857, "+proj=laea +lat_0=12 +lon_0=34"])
def test_geoparquet_survives_a_rename_and_a_filter(mem, crs):
    places(crs).to_parquet("in.parquet")
    out = copy(mem, "SELECT n, geometry AS g FROM 'in.parquet' WHERE n IN (2, 3)")
    want = places(crs).rename_geometry("g")[2:4].reset_index(drop=True)
    assert_geodataframe_equal(gpd.read_parquet(out), want)
    column = geo_key(out)["columns"]["g"]
    assert (column["bbox"], column["geometry_types"]) == ([2, -3, 3, -2], ["Point"])
    assert not pq.read_metadata(out).row_group(0).column(1).statistics.has_min_max
    assert pl.read_parquet(out).height == 2
    stated = duckdb_type(out).removeprefix("GEOMETRY").strip("(')")
    assert (pyproj.CRS(stated) if stated else None) == want.crs


@pytest.mark.parametrize(
    ("parameters", "name", "stated"),
    [
        ({}, "GEOMETRY", "srid:0"),
        ({"crs": "OGC:CRS84"}, "GEOMETRY('OGC:CRS84')", "OGC:CRS84"),
        ({"crs": "EPSG:5070"}, "GEOMETRY('EPSG:5070')", "EPSG:5070"),
        ({"crs": MERCATOR}, "GEOMETRY('EPSG:3857')", MERCATOR),
        ({"crs": "OGC:CRS84", "edges": "spherical"}, "GEOGRAPHY('OGC:CRS84')", "OGC:CRS84"),
    ],
)
def test_parquet_types_stay(mem, parameters, name, stated):
    pq.write_table(pa.table({"x": geometries([POINT, None], **parameters)}), "in.parquet", store_schema=False)
    assert values(mem, "SELECT typeof(x) FROM 'in.parquet' LIMIT 1") == [name]
    out = copy(mem, "SELECT x AS g FROM 'in.parquet'")
    assert values(mem, f"SELECT typeof(g) FROM '{out}' LIMIT 1") == [name]
    written = logical_type(out)
    assert written["Type"] == logical_type("in.parquet")["Type"]
    assert stated == (json.loads(written["crs"]) if stated is MERCATOR else written["crs"])
    assert duckdb_type(out).startswith("GEOMETRY")
    bounds = pq.read_metadata(out).row_group(0).column(0).geo_statistics
    assert (bounds.geospatial_types, bounds.xmin) == ([1], None if "edges" in parameters else 1)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_duckdb_keeps_its_crs(mem, version):
    query = "SELECT 'POINT (1 2)'::GEOMETRY('OGC:CRS84') AS g"
    duckdb.connect().sql(f"COPY ({query}) TO 'in.parquet' (GEOPARQUET_VERSION '{version}')")
    out = copy(mem, "FROM 'in.parquet'")
    assert duckdb_type(out) == "GEOMETRY('OGC:CRS84')"
    assert gpd.read_parquet(out).crs == "OGC:CRS84"
    mem.adbc_ingest("t", pq.read_table("in.parquet"))
    assert values(mem, "SELECT typeof(g) FROM t") == ["GEOMETRY('OGC:CRS84')"]


def test_the_corpus_keeps_its_text_and_its_bounds(mem):
    source = Path(need("URSUSBRIDGE_CORPUS")) / "parquet-testing/geospatial/geospatial.parquet"
    query = f"SELECT geometry::VARCHAR FROM '{source}'"
    assert values(mem, query) == [row[0] for row in duckdb.connect().sql(query).fetchall()]
    assert values(mem, f"SELECT count(*) FROM '{source}' WHERE wkt::GEOMETRY::BLOB <> geometry::BLOB") == [0]
    ours = pq.ParquetFile(copy(mem, f"SELECT geometry FROM '{source}'", ", ROW_GROUP_SIZE 7"))
    assert ours.num_row_groups > 20
    for i in range(ours.num_row_groups):
        rows = ours.read_row_group(i)[0].to_pylist()
        pq.write_table(pa.table({"g": geometries(rows)}), "want.parquet")
        want = pq.read_metadata("want.parquet").row_group(0).column(0).geo_statistics
        got = ours.metadata.row_group(i).column(0).geo_statistics
        assert got.to_dict() == want.to_dict() if any(rows) else got is None
    assert gpd.read_parquet("out.parquet").crs == "OGC:CRS84"


def test_each_partition_and_append_has_its_own_bounds(mem):
    places().to_parquet("in.parquet")
    export = "COPY (SELECT n % 2 AS k, geometry FROM '{}' WHERE {}) TO 'set' (FORMAT parquet, PARTITION_BY k, APPEND)"
    mem.execute(export.format("in.parquet", "n < 4"))
    mem.execute(export.format("in.parquet", "n >= 4"))
    files = list(Path("set").rglob("*.parquet"))
    assert len(files) == 4
    for file in files:
        frame = gpd.read_parquet(file)
        assert frame.crs == 3857
        assert geo_key(file)["columns"]["geometry"]["bbox"] == list(frame.total_bounds)
    places(4326).to_parquet("other.parquet")
    with pytest.raises(dbapi.Error, match="EPSG:3857.*EPSG:4326"):
        mem.execute(export.format("other.parquet", "true"))


def test_a_table_keeps_the_crs_and_the_primary_column(tmp_path, uri):
    frame = places().assign(second=places(4326).geometry).set_geometry("second")
    frame.to_parquet("in.parquet")
    with dbapi.connect(uri, autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("CREATE TABLE t AS FROM 'in.parquet'")
        cur.execute("INSERT INTO t VALUES (6, 'POINT (6 -6)', 'POINT (7 8)'::GEOMETRY('EPSG:4326'))")
        with pytest.raises(dbapi.Error, match="EPSG:4326"):
            cur.execute("INSERT INTO t SELECT n, second, second FROM t")
        copy(cur, "FROM t WHERE n < 6")
    if uri:
        with dbapi.connect(uri) as conn, conn.cursor() as cur:
            copy(cur, "FROM t WHERE n < 6")
    got = gpd.read_parquet("out.parquet")
    assert_geodataframe_equal(got, frame)
    assert (got.geometry.name, got["geometry"].crs) == ("second", 3857)


def test_geoarrow_goes_both_ways(cur):
    cur.adbc_ingest("t", pa.table(places().to_arrow()))
    cur.execute("FROM t")
    assert_geodataframe_equal(gpd.GeoDataFrame.from_arrow(cur.fetch_arrow_table()), places())


def test_what_the_geo_key_cannot_say_gets_a_parquet_type(mem):
    out = copy(mem, "SELECT ['POINT (1 2)'::GEOMETRY('EPSG:4326')] AS l")
    assert logical_type(out) == {"Type": "Geometry", "crs": "EPSG:4326"}
    assert values(mem, f"SELECT l::VARCHAR FROM '{out}'") == ["['POINT (1 2)']"]
    mem.adbc_ingest("t", pa.table({"g": geometries([POINT], crs="OGC:CRS84", edges="karney")}))
    assert logical_type(copy(mem, "FROM t"))["algorithm"] == "karney"
    assert gpd.read_parquet(copy(mem, "SELECT 'POINT (1 2)'::GEOMETRY('EPSG:4326') AS g")).crs == 4326


def test_the_geo_key_says_nothing_stale(mem):
    places().to_parquet("in.parquet", write_covering_bbox=True)
    assert b"geo" not in pq.read_metadata(copy(mem, "SELECT geometry::BLOB AS geometry FROM 'in.parquet'")).metadata
    column = geo_key(copy(mem, "SELECT geometry FROM 'in.parquet' WHERE n < 0"))["columns"]["geometry"]
    assert set(column) == {"encoding", "crs", "geometry_types"}
    assert "bbox" not in geo_key(copy(mem, "SELECT 'POINT (inf 1)'::GEOMETRY AS g"))["columns"]["g"]


def test_text(mem):
    assert [values(mem, f"SELECT '{text}'::GEOMETRY::VARCHAR")[0] for text in SHAPES] == SHAPES
    assert values(mem, "SELECT ' multipoint(empty,(1 2))'::GEOMETRY::VARCHAR") == ["MULTIPOINT (EMPTY, 1 2)"]
    shapes = shapely.set_srid(shapely.from_wkt(SHAPES), 4326)
    for order in (0, 1):
        for flavor in ("iso", "extended"):
            encoded = shapely.to_wkb(shapes, byte_order=order, flavor=flavor, include_srid=flavor == "extended")
            mem.adbc_ingest("t", pa.table({"g": geometries(encoded)}), mode="replace")
            assert values(mem, "SELECT g::VARCHAR FROM t") == SHAPES
    for text in ["", "POINT (1)", "POINT (1 2 3)", "POINT (1 2) x", "POLYGON ((", "GEOMETRYCOLLECTION (" * 1000]:
        assert values(mem, f"SELECT TRY_CAST('{text}' AS GEOMETRY)") == [None]
        with pytest.raises(dbapi.Error, match="invalid WKT"):
            values(mem, f"SELECT '{text}'::GEOMETRY")
    with pytest.raises(dbapi.Error, match="not transformed"):
        values(mem, "SELECT 'POINT (1 2)'::GEOMETRY('EPSG:4326')::GEOMETRY('EPSG:3857')")


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize(("srid", "crs"), [(0, None), (0, "EPSG:3857"), (3857, MERCATOR), (4326, "OGC:CRS84")])
def test_ewkb_is_exported_as_iso_wkb(cur, order, srid, crs):
    shapes = shapely.set_srid(shapely.from_wkt([*SHAPES, None]), srid)
    extended = shapely.to_wkb(shapes, byte_order=order, flavor="extended", include_srid=True).tolist()
    standard = shapely.to_wkb(shapes, byte_order=order, flavor="iso").tolist()
    table = pa.table({"g": geometries(extended, crs=crs)})
    write_parquet(table, "direct.parquet")
    assert pq.read_table("direct.parquet")["g"].to_pylist() == standard
    cur.adbc_ingest("t", table)
    cur.connection.commit()
    assert values(cur, "SELECT g::BLOB FROM t") == extended
    assert pq.read_table(copy(cur, "FROM t"))["g"].to_pylist() == standard
    assert pq.read_table(copy(cur, "SELECT [g, g] AS l FROM t"))["l"].to_pylist() == [[g, g] for g in standard]


@pytest.mark.parametrize("cast", ["GEOMETRY", "GEOMETRY('EPSG:4326')"])
def test_an_export_loses_no_srid(mem, cast):
    extended = shapely.to_wkb(shapely.set_srid(shapely.Point(1, 2), 3857), include_srid=True)
    member = struct.pack("<BII", 1, 4, 1) + extended
    for value in [member, extended]:
        mem.adbc_ingest("t", pa.table({"b": [POINT, value]}), mode="replace")
        with pytest.raises(dbapi.DataError, match=r'"g", row 1: .*SRID 3857.*GEOMETRY\(.EPSG:3857.\)'):
            copy(mem, f"SELECT b::{cast} AS g FROM t")
        assert not Path("out.parquet").exists()
    out = copy(mem, f"SELECT b::{cast}::BLOB::GEOMETRY('EPSG:3857') AS g FROM t")
    assert pq.read_table(out)["g"].to_pylist() == [POINT, POINT]
    assert logical_type(out)["crs"] == "EPSG:3857"


@pytest.mark.parametrize("cause", BROKEN)
def test_broken_wkb_is_an_error(mem, cause):
    table = pa.table({"g": geometries([POINT, BROKEN[cause]])})
    pq.write_table(table, "in.parquet", write_statistics=False)
    with pytest.raises(dbapi.Error, match=f'"g", row 1: invalid WKB.*{cause}'):
        mem.adbc_ingest("t", table)
    with pytest.raises(dbapi.Error, match=f'"g", row 1: invalid WKB.*{cause}'):
        copy(mem, "FROM 'in.parquet'")
    for query in ["SELECT g::VARCHAR FROM 'in.parquet'", "SELECT g::BLOB::GEOMETRY FROM 'in.parquet'"]:
        with pytest.raises(dbapi.Error, match=cause):
            values(mem, query)
    assert values(mem, "SELECT TRY_CAST(g AS VARCHAR) FROM 'in.parquet'") == ["POINT (1 2)", None]
    assert values(mem, "SELECT g::BLOB FROM 'in.parquet'") == [POINT, BROKEN[cause]]


def test_a_database_can_rewrite_broken_wkb(tmp_path):
    pq.write_table(pa.table({"g": geometries([POINT, b"x", None])}), "in.parquet", write_statistics=False)
    with dbapi.connect(f"ursus://{tmp_path}/db", autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("CREATE TABLE t AS FROM 'in.parquet'")
        cur.execute("DELETE FROM t WHERE g IS NULL")
        assert values(cur, "SELECT g::BLOB FROM t") == [POINT, b"x"]
    stated = [geo_key(file)["columns"]["g"] for file in Path("db").rglob("*.parquet")]
    assert stated
    assert all("bbox" not in column and column["geometry_types"] == [] for column in stated)


def test_the_cli_prints_text():
    def query(limit):
        command = [CLI, "query", f"FROM 'in.parquet' LIMIT {limit}"]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    pq.write_table(pa.table({"g": geometries([POINT, b"\1"])}), "in.parquet", write_statistics=False)
    assert "POINT (1 2)" in query(1).stdout
    failed = query(2)
    assert failed.returncode == 1
    assert "invalid WKB: it ends too early" in failed.stderr
