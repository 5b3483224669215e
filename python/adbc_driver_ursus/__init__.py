"""Low-level ADBC bindings for ursusbridge. Most programs want :mod:`adbc_driver_ursus.dbapi`."""

import enum
import importlib.metadata
import os
from collections.abc import Mapping
from pathlib import Path

import adbc_driver_manager

__all__ = ["DatabaseOptions", "StatementOptions", "__version__", "connect"]

try:
    __version__ = importlib.metadata.version("adbc-driver-ursus")
except importlib.metadata.PackageNotFoundError:  # imported from a checkout
    __version__ = "0+unknown"

_Uri = str | os.PathLike[str] | None
_Options = Mapping[str, str | int | float | bool | os.PathLike[str]] | None


class DatabaseOptions(enum.Enum):
    """The common keys of ``db_kwargs``."""

    #: Workers per query. Default: the CPUs available.
    THREADS = "ursus.threads"
    #: Such as ``512MB``. Default: half of the machine's or the container's memory.
    MEMORY_LIMIT = "ursus.memory_limit"
    #: ``utf8`` (default), ``large_utf8`` or ``view``.
    RESULT_STRINGS = "ursus.result.strings"
    #: When set, SQL reads and writes files only below this directory.
    FILES_ROOT = "ursus.files.root"
    #: ``true`` opens a database directory beside the process that writes it.
    READ_ONLY = "ursus.read_only"


class StatementOptions(enum.Enum):
    """The keys of ``adbc_stmt_kwargs``."""

    #: Overrides the database's layout for strings.
    RESULT_STRINGS = "ursus.result.strings"


def connect(uri: _Uri = None, db_kwargs: _Options = None) -> adbc_driver_manager.AdbcDatabase:
    """Open a database: in memory, or in the directory that ``uri`` names as a path or as ``ursus:///dir``."""
    options = {_text(key): _text(value) for key, value in (db_kwargs or {}).items()}
    if uri is not None:
        options["uri"] = os.fspath(uri)
    return adbc_driver_manager.AdbcDatabase(driver=_driver_path(), **options)


def _text(value: object) -> str:
    if isinstance(value, enum.Enum):
        return _text(value.value)
    if isinstance(value, bool):
        return str(value).lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _driver_path() -> str:
    """Name the library: the user's own build, else the wheel's, else the one that `make install` registered."""
    bundled = Path(__file__).with_name("libadbc_driver_ursus.so")
    return os.environ.get("ADBC_DRIVER_URSUS_LIBRARY") or (str(bundled) if bundled.is_file() else "ursus")
