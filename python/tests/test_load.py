import sys

from support import ROOT, run


def test_a_short_run_of_the_load_benchmark():
    output = run(sys.executable, "-m", "bench.load", "--seconds=3", "--queries=5000", cwd=ROOT, timeout=300)
    assert all(action in output for action in ("query", "ingest", "cancel", "abandon"))


def test_a_short_soak(pg):
    options = ["--threads=2", "--seconds=0", "--laps=3", f"--postgres={pg.uri}"]
    output = run(sys.executable, "-m", "bench.soak", *options, cwd=ROOT, timeout=600)
    assert all(action in output for action in ("frame", "iceberg", "postgres", "cancel", "abandon"))
