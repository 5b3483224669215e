"""What the tests of ATTACH share."""

import random
import subprocess

from postgres_server import CLI


def rows(cursor, sql, *parameters):
    return cursor.execute(sql, parameters or None).fetchall()


def cli(*arguments):
    return subprocess.run([CLI, *arguments], capture_output=True, text=True, timeout=120, check=False)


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
    for test in tests:
        want = rows(cursor, f"SELECT id FROM copied WHERE {test} ORDER BY id")
        assert rows(cursor, f"SELECT id FROM {pushed} WHERE {test} ORDER BY id") == want, test
