"""Runs the CLI under a memory limit, and holds it to the promise about its peak."""

import json
import sys

from support import CLI, run

MB = 1_000_000
# The process may take this much more than its limit.
MARGIN = 256 * MB

# A child starts with the peak of its parent, so a small process starts the command. That prints its errors as output.
MEASURE = """
import os, sys
os.dup2(1, 2)
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def limited(*arguments, limit=16 * MB, stdin=""):
    """Check the peak of a command, which has many threads if it is a query.

    Return its exit code, and the objects that it printed under --json.
    """
    flags = ["--json", "--memory-limit", str(limit)]
    if arguments[0] == "query":
        flags += ["--threads", "32"]
    *printed, last = run(sys.executable, "-S", "-c", MEASURE, CLI, *arguments, *flags, input=stdin).splitlines()
    status, peak = map(int, last.split())
    assert peak < limit + MARGIN, printed
    return status, [json.loads(line) for line in printed]


def result(sql, **options):
    """Return the rows of a statement that must succeed, as lists of values."""
    status, printed = limited("query", "-f", "-", stdin=sql, **options)
    assert status == 0, printed
    return [list(row.values()) for row in printed]


def answer(sql, **options):
    """Return the values of a query's only row."""
    (row,) = result(sql, **options)
    return row


def refusal(*arguments, **options):
    """Return the message of a command that the memory limit must stop."""
    status, (error,) = limited(*arguments, **options)
    assert (status, error.get("kind")) == (1, "memory"), error
    assert "ursus.memory_limit" in error["error"]
    return error["error"]
