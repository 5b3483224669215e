"""Compiles the Go library and the command into the wheel, with the licences of what they link."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "libadbc_driver_ursus.so"
COMMAND = "ursusbridge"
GO_BUILD = ["go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]


class GoBuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building adbc_driver_ursus needs Go and a C compiler, and go is not on PATH")
        self.scratch = tempfile.TemporaryDirectory()
        out = Path(self.scratch.name)
        self.run(*GO_BUILD, "-buildmode=c-shared", "-o", out / LIBRARY, "./cmd/libadbc_driver_ursus")
        self.run(*GO_BUILD, "-o", out / COMMAND, "./cmd/ursusbridge")
        self.run("sh", "scripts/licenses.sh", out / "licenses", "./cmd/...")

        # The command is the program itself, so it starts without Python.
        build_data["shared_scripts"][str(out / COMMAND)] = COMMAND
        if version == "editable":
            shutil.copy(out / LIBRARY, Path(self.root, "adbc_driver_ursus"))
        else:
            build_data["force_include"][str(out / LIBRARY)] = f"adbc_driver_ursus/{LIBRARY}"
            build_data["force_include"][str(out / "licenses")] = "adbc_driver_ursus/licenses"
        # The library does not link Python, so one wheel serves every interpreter on the platform.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def run(self, *command: str | Path) -> None:
        repository = Path(self.root).parent
        subprocess.run(command, cwd=repository, env={**os.environ, "CGO_ENABLED": "1"}, check=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
