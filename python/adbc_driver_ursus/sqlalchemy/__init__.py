"""The SQLAlchemy dialect behind ``create_engine("ursus:///dir")``. Needs ``adbc-driver-ursus[sqlalchemy]``."""

from adbc_driver_ursus.sqlalchemy._dialect import UrsusDialect

__all__ = ["UrsusDialect"]
