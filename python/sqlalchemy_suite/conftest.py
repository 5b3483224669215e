"""SQLAlchemy's own tests of a dialect. Their plugin takes over pytest, so test_sqlalchemy.py runs them apart.

By hand, run ``pytest --dburi ursus:///a/new/dir`` in this directory.
"""

import pytest
from sqlalchemy.dialects import registry

registry.register("ursus", "adbc_driver_ursus.sqlalchemy", "UrsusDialect")
registry.register("ursus.adbc", "adbc_driver_ursus.sqlalchemy", "UrsusDialect")
pytest.register_assert_rewrite("sqlalchemy.testing.assertions")

from sqlalchemy.testing import provision  # noqa: E402
from sqlalchemy.testing.plugin.pytestplugin import *  # noqa: E402, F403


@provision.temp_table_keyword_args.for_db("ursus")
def _temporary(config, engine):
    return {"prefixes": ["TEMPORARY"]}


@provision.post_configure_engine.for_db("ursus")
def _create_schemas(url, engine, follower_ident):
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA test_schema; CREATE SCHEMA test_schema_2")
