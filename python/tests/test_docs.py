"""The examples, and the Python in the docs."""

import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, code_blocks, run


def test_example(tmp_path):
    want = [{"city": "Oslo", "total": 5.5}, {"city": "Lima", "total": 2.0}]
    assert run(sys.executable, ROOT / "examples" / "python" / "sales.py", cwd=tmp_path) == f"{want}\n"
    assert pq.read_table(tmp_path / "totals.parquet").to_pylist() == want


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/scale.md"])
def test_page(page, tmp_path):
    script, printed = code_blocks(page, "python")
    (tmp_path / "page.py").write_text(script)
    assert run(sys.executable, "page.py", cwd=tmp_path) == printed


def test_the_sql_on_the_page_about_types(mem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, _ = code_blocks("docs/types.md", "sql")
    extract, repair, variant = script.split("\n\n")
    assert mem.execute(extract).fetchall() == [("Ada", ["a", "b"])]
    assert mem.execute(repair).fetchall() == []
    event = '{"user": {"name": "Ada"}, "tags": ["a"], "unit price": 1.5, "status": 503}'
    mem.execute(f"COPY (SELECT '{event}'::JSON::VARIANT AS v) TO 'events.parquet'")
    [(name, _, price)] = mem.execute(variant).fetchall()
    assert (name, str(price)) == ("Ada", "1.50")


def test_the_changelogs_repair_of_a_dataset_with_two_kinds_of_timestamp(mem, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales").mkdir()
    table = pa.table({"sold": [datetime(2024, 1, 1, 12)]})
    with pq.ParquetWriter(
        "sales/part-00000-c000.parquet", table.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.version": "3.5.0"})
    pq.write_table(table, f"sales/part-{'0a' * 12}-00000.parquet")
    with pytest.raises(mem.connection.ProgrammingError, match="no type holds both"):
        mem.execute("FROM 'sales'")
    mem.execute(code_blocks("CHANGELOG.md", "sql")[0])
    assert pq.read_table("sales")["sold"].to_pylist() == [datetime(2024, 1, 1, 12, tzinfo=UTC)] * 2
