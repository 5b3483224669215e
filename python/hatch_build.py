"""Compiles the Go library into the wheel, with the licences of what it links."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "libadbc_driver_ursus.so"
MAIN = "./cmd/libadbc_driver_ursus"


class GoLibraryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building adbc_driver_ursus needs Go and a C compiler, and go is not on PATH")
        repository = Path(self.root).parent
        self.scratch = tempfile.TemporaryDirectory()
        out = Path(self.scratch.name)
        env = {**os.environ, "CGO_ENABLED": "1"}
        build = ["go", "build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        subprocess.run([*build, "-o", out / LIBRARY, MAIN], cwd=repository, env=env, check=True)
        subprocess.run(["sh", "scripts/licenses.sh", out / "licenses", MAIN], cwd=repository, env=env, check=True)

        if version == "editable":
            shutil.copy(out / LIBRARY, Path(self.root, "adbc_driver_ursus"))
        else:
            build_data["force_include"][str(out / LIBRARY)] = f"adbc_driver_ursus/{LIBRARY}"
            build_data["force_include"][str(out / "licenses")] = "adbc_driver_ursus/licenses"
        # The library does not link Python, so one wheel serves every interpreter on the platform.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
