import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TESTDATA = ROOT / "python" / "tests" / "testdata"
LIBRARY = Path(os.environ.get("ADBC_DRIVER_URSUS_LIBRARY") or ROOT / "build" / "libadbc_driver_ursus.so")
CLI = ROOT / "build" / "ursusbridge"

# A query that runs until it is cancelled.
ENDLESS = "SELECT count(*) FROM range(1000000000000000) t(i) WHERE i % 7 = 3"


def need(name):
    """Return an environment variable. Without it the test skips, or fails under .ci/run."""
    if value := os.environ.get(name):
        return value
    if os.environ.get("URSUSBRIDGE_NO_SKIP"):
        pytest.fail(f"{name} is not set, and no test may skip")
    pytest.skip(f"{name} is not set")


def run(*command, timeout=900, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def cli(*arguments, status=0, stdin=""):
    """Run the built command, which must exit with `status`, or with one of a tuple of them."""
    done = subprocess.run([CLI, *arguments], input=stdin, capture_output=True, text=True, timeout=120, check=False)
    allowed = status if isinstance(status, tuple) else (status,)
    assert done.returncode in allowed, f"{arguments} exited with {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def run_python(script, *arguments, python=sys.executable, **options):
    return run(python, "-c", textwrap.dedent(script), *arguments, timeout=120, **options)


def gauge(connection, name):
    return connection.adbc_database.get_option_int(f"ursus.debug.{name}")


def addresses(table):
    return [b.address for column in table.columns for chunk in column.chunks for b in chunk.buffers() if b]


def code_blocks(page, language):
    """Join a page's examples into one script. Also return what its ``#>`` lines say that the script prints."""
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks, f"{page} has no {language} example"
    script = "\n".join(blocks)
    return script, "".join(re.findall(r"^ *#> ?(.*\n)", script, re.MULTILINE))
