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
