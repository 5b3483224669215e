"""Loads the driver's library, and opens a database."""

import enum
import os
import site
from collections.abc import Mapping
from pathlib import Path

import adbc_driver_manager

_Uri = str | os.PathLike[str] | None
_Options = Mapping[str, str | int | float | bool | os.PathLike[str]] | None


def connect(uri: _Uri = None, db_kwargs: _Options = None) -> adbc_driver_manager.AdbcDatabase:
    """Open a database: in memory, or in the directory that ``uri`` names as a path or as ``ursus:///dir``."""
    options = {_text(key): _text(value) for key, value in (db_kwargs or {}).items()}
    # ATTACH then finds a driver that pip installed, also in a virtual environment that was not activated.
    options.setdefault("ursus.attach.driver_path", os.pathsep.join(_package_directories()))
    if uri is not None:
        options["uri"] = os.fspath(uri)
    return adbc_driver_manager.AdbcDatabase(driver=_driver_path(), **options)


def _package_directories() -> list[str]:
    users = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return users + site.getsitepackages()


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
