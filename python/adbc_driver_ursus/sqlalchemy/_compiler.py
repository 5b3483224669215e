"""The SQL that differs from what SQLAlchemy writes by default."""

import re
import warnings
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import compiler

#: The words that cannot be a bare name everywhere.
_KEYWORDS = """
    all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary bit boolean
    both by case cast char character check coalesce collate collation column columns concurrently constraint create
    cross current_catalog current_date current_role current_schema current_time current_timestamp current_user dec
    decimal default deferrable desc describe distinct do else end except exists extract false fetch float for foreign
    freeze from full generated glob group grouping grouping_id having ilike in initially inner inout int integer
    intersect interval into is isnull join lambda lateral leading left like limit localtime localtimestamp map
    national natural nchar none not notnull null nullif numeric offset on only or order out outer overlaps overlay
    pivot pivot_longer pivot_wider placing position positional precision primary qualify real references returning
    right row select semi session_user setof show similar smallint some struct substring summarize symmetric table
    tablesample then time timestamp to trailing treat trim true try_cast tuple union unique unpack unpivot user using
    values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest
    xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable
"""


class IdentifierPreparer(compiler.IdentifierPreparer):
    reserved_words = set(_KEYWORDS.split())
    legal_characters = re.compile(r"[A-Za-z0-9_]+\Z")  # without $, which SQLAlchemy would allow


class StatementCompiler(compiler.SQLCompiler):
    def visit_insert(self, insert_stmt: Any, *arguments: Any, **kw: Any) -> Any:
        """Compile as if for one row, the only case in which SQLAlchemy asks the dialect for a missing key."""
        if not insert_stmt._returning:  # which SQLAlchemy refuses for many rows
            self.for_executemany = False
        return super().visit_insert(insert_stmt, *arguments, **kw)  # type: ignore[no-untyped-call]

    def limit_clause(self, select: Any, **kw: Any) -> str:
        clauses = {"LIMIT": select._limit_clause, "OFFSET": select._offset_clause}
        return "".join(f" {word} {self.process(count, **kw)}" for word, count in clauses.items() if count is not None)

    def for_update_clause(self, select: Any, **kw: Any) -> str:
        """Lock nothing: of two transactions that update one table, the later commit fails."""
        return ""

    def visit_empty_set_expr(self, element_types: Any, **kw: Any) -> str:
        return f"SELECT {', '.join('NULL' for _ in element_types or [None])} WHERE false"

    def visit_floordiv_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        """Divide integers as integers, since ``/`` would round them to floats."""
        if isinstance(binary.left.type, sa.Integer) and isinstance(binary.right.type, sa.Integer):
            return self._infix(binary, "//", **kw)
        return f"floor({self._infix(binary, '/', **kw)})"

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return self._regexp_call("regexp_matches", binary, **kw)

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return "NOT " + self._regexp_call("regexp_matches", binary, **kw)

    def visit_regexp_replace_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return self._regexp_call("regexp_replace", binary, **kw)

    def visit_bitwise_xor_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"xor({self.process(binary.left, **kw)}, {self.process(binary.right, **kw)})"

    def visit_getitem_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"{self.process(binary.left, **kw)}[{self.process(binary.right, **kw)}]"

    def visit_json_getitem_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        if isinstance(binary.type, sa.JSON):
            return f"({self._infix(binary, '->', **kw)})"
        target = self.dialect.type_compiler_instance.process(binary.type)
        return f"CAST({self._infix(binary, '->>', **kw)} AS {target})"

    visit_json_path_getitem_op_binary = visit_json_getitem_op_binary

    def visit_aggregate_strings_func(self, fn: Any, **kw: Any) -> str:
        return f"string_agg({', '.join(self.process(argument, **kw) for argument in fn.clauses)})"

    def update_from_clause(
        self, update_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **kw: Any
    ) -> str:
        return "FROM " + self._tables(extra_froms, **kw)

    def delete_extra_from_clause(
        self, delete_stmt: Any, from_table: Any, extra_froms: Any, from_hints: Any, **kw: Any
    ) -> str:
        return "USING " + self._tables(extra_froms, **kw)

    def _tables(self, tables: Any, **kw: Any) -> str:
        return ", ".join(self.process(table, **(kw | {"asfrom": True})) for table in tables)

    def _infix(self, binary: Any, symbol: str, **kw: Any) -> str:
        return f"{self.process(binary.left, **kw)} {symbol} {self.process(binary.right, **kw)}"

    def _regexp_call(self, name: str, binary: Any, **kw: Any) -> str:
        arguments = [self.process(binary.left, **kw), self.process(binary.right, **kw)]
        if flags := binary.modifiers["flags"]:
            arguments.append(self.render_literal_value(flags, sa.String()))
        return f"{name}({', '.join(arguments)})"


class DDLCompiler(compiler.DDLCompiler):
    def visit_foreign_key_constraint(self, constraint: Any, **kw: Any) -> Any:
        """Leave the key out, so that a model with relationships can still be created."""
        message = f"ursus has no foreign keys, so the one on {constraint.table.name!r} is not created or enforced"
        warnings.warn(message, sa.exc.SAWarning, stacklevel=1)
        return None
