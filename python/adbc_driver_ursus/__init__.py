"""Parquet from and to frames, and low-level ADBC bindings. For SQL, see :mod:`adbc_driver_ursus.dbapi`."""

import enum
import importlib.metadata

from adbc_driver_ursus._database import _driver_path as _driver_path  # where ADBC's packages keep it
from adbc_driver_ursus._database import connect
from adbc_driver_ursus._files import read_parquet, write_parquet

__all__ = ["DatabaseOptions", "StatementOptions", "__version__", "connect", "read_parquet", "write_parquet"]

try:
    __version__ = importlib.metadata.version("adbc-driver-ursus")
except importlib.metadata.PackageNotFoundError:  # imported from a checkout
    __version__ = "0+unknown"


class DatabaseOptions(enum.Enum):
    """The common keys of ``db_kwargs``."""

    #: Workers per query. Default: the CPUs available.
    THREADS = "ursus.threads"
    #: Such as ``512MB``. Default: half of the machine's or the container's memory.
    MEMORY_LIMIT = "ursus.memory_limit"
    #: ``utf8`` (default), ``large_utf8`` or ``view``.
    RESULT_STRINGS = "ursus.result.strings"
    #: ``int128`` (default), or ``int64`` to make a sum of integers a BIGINT.
    INTEGER_SUMS = "ursus.integer_sums"
    #: When set, SQL reads and writes files only below this directory.
    FILES_ROOT = "ursus.files.root"
    #: ``true`` opens a database directory beside the process that writes it.
    READ_ONLY = "ursus.read_only"


class StatementOptions(enum.Enum):
    """The keys of ``adbc_stmt_kwargs``."""

    #: Overrides the database's layout for strings.
    RESULT_STRINGS = "ursus.result.strings"
