"""Runs the built CLI."""

import subprocess

from tests.support import ROOT


def _run(arguments):
    return subprocess.run([ROOT / "build" / "ursusbridge", *arguments], capture_output=True, text=True, timeout=60)


def cli(*arguments):
    done = _run(arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*arguments):
    done = _run(arguments)
    assert done.returncode != 0, done.stdout
    return done.stderr
