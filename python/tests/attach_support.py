"""What the tests of ATTACH share."""

import random

TESTS_PER_STATEMENT = 20


def rows(cursor, sql, *parameters):
    return cursor.execute(sql, parameters or None).fetchall()


def conditions(literals, seed, count):
    """Yield tests for nulls on each column, and then random conditions on the literals that suit each."""
    rng = random.Random(seed)

    def one():
        column = rng.choice(list(literals))
        a, b = rng.choices(literals[column], k=2)
        tests = [f"{operator} {a}" for operator in ("=", "<", "<=", ">", ">=", "<>")]
        return f"{column} {rng.choice([*tests, f'IN ({a}, {b}, NULL)', f'BETWEEN {a} AND {b}'])}"

    for column in literals:
        yield f"{column} IS NULL"
        yield f"{column} IS NOT NULL"
    for _ in range(count):
        yield rng.choice([one(), one(), one(), f"{one()} AND {one()}", f"{one()} OR {one()}"])


def check_pushdown(cursor, pushed, whole, tests):
    """Compare the rows of `pushed` that pass each test with those of `whole`, which is attached without pushdown."""
    cursor.execute(f"CREATE OR REPLACE TABLE copied AS FROM {whole}")
    tests = list(dict.fromkeys(tests))
    # Each test is a scan of its own. Several share a statement, which looks the table up only once.
    for first in range(0, len(tests), TESTS_PER_STATEMENT):
        some = tests[first : first + TESTS_PER_STATEMENT]
        assert passing(cursor, pushed, some) == passing(cursor, "copied", some)


def passing(cursor, table, tests):
    """Return the ids of the rows that pass each test."""
    sql = " UNION ALL ".join(f"SELECT {i}, id FROM {table} WHERE {test}" for i, test in enumerate(tests))
    found = sorted(rows(cursor, sql))
    return {test: [id for at, id in found if at == i] for i, test in enumerate(tests)}
