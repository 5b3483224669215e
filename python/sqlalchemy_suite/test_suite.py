"""The whole suite, but for the tests that assume something for which it has no requirement to turn off."""

import pytest
from sqlalchemy.testing import suite
from sqlalchemy.testing.suite import *  # noqa: F403

pytestmark = pytest.mark.filterwarnings("ignore:ursus has no foreign keys")

LEFT_OUT = {
    "The engine keeps no names of constraints. test_sqlalchemy.py reflects checks and keys without them.": [
        "ComponentReflectionTest.test_get_multi_check_constraints",
        "ComponentReflectionTest.test_get_multi_unique_constraints",
        "ComponentReflectionTest.test_get_temp_table_unique_constraints",
        "ComponentReflectionTest.test_get_unique_constraints",
        "ComponentReflectionTest.test_get_unique_constraints_quoted_name",
        "ComponentReflectionTestExtra.test_check_constraint_parenthesized_expressions",
        "ComponentReflectionTestExtra.test_check_constraint_standalone",
    ],
    "VARCHAR has no length.": [
        "ComponentReflectionTest.test_reflect_table_temp_table",
        "ComponentReflectionTestExtra.test_string_length_reflection",
    ],
    "The dialect numbers keys itself, which it cannot do for the rows of a query.": [
        "InsertBehaviorTest.test_insert_from_select_autoinc",
    ],
    "It needs a second isolation level.": ["IsolationLevelTest.test_dialect_user_setting_is_restored"],
    "A quotient of decimals is a DOUBLE, as in DuckDB.": ["TrueDivTest.test_truediv_divisor"],
}

for tests in LEFT_OUT.values():
    for test in tests:
        group, name = test.split(".")
        delattr(getattr(suite, group), name)
