"""Tells the suite which features the dialect has, where that differs from what it assumes."""

from sqlalchemy.testing import exclusions
from sqlalchemy.testing.requirements import SuiteRequirements

SUPPORTED = """
    array_type boolean_col_expressions check_constraint_reflection create_table_as create_temp_table_as
    ctes ctes_with_values datetime_historic date_historic datetime_interval datetime_literals datetime_timezone
    delete_from except_ fetch_first fetch_no_order_by has_temp_table index_ddl_if_exists
    infinity_floats intersect isolation_level autocommit json_type nullsordering order_by_label_with_expression
    precision_numerics_enotation_large precision_numerics_enotation_small precision_numerics_many_significant_digits
    precision_numerics_retains_significant_digits regexp_match regexp_replace schema_create_delete
    supports_bitwise_and supports_bitwise_not supports_bitwise_or supports_bitwise_shift supports_bitwise_xor
    table_ddl_if_exists table_value_constructor temp_table_names temporary_views timestamp_microseconds tuple_in
    unicode_ddl update_from uuid_data_type view_column_reflection view_reflection views window_functions
    window_range window_range_numeric percent_schema_names
""".split()

#: The engine has no foreign keys, and keeps no names of constraints.
UNSUPPORTED = """
    foreign_keys foreign_key_constraint_reflection self_referential_foreign_keys
    named_constraints implicitly_named_constraints reflects_pk_names
""".split()


class Requirements(SuiteRequirements):
    def get_isolation_levels(self, config):
        return {"default": "REPEATABLE READ", "supported": ["REPEATABLE READ", "AUTOCOMMIT"]}


for name in SUPPORTED:
    setattr(Requirements, name, property(lambda _: exclusions.open()))
for name in UNSUPPORTED:
    setattr(Requirements, name, property(lambda _: exclusions.closed()))
