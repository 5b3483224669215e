"""The examples, and the Python in the docs."""

import sys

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
