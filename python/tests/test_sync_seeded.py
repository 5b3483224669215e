"""Writers change a database at random while syncs run and are killed. Each sync that ends must equal its snapshot."""

import contextlib
import os
import random
import time

import psycopg
import pytest
from sync_support import FORMATS, Mirror

SEED = int(os.environ.get("SYNC_SEED", "17"))
ROUNDS = int(os.environ.get("SYNC_ROUNDS", "15"))
WRITERS = 3
TABLES = ["by_number", "by_text", "keyless", "parted"]

SCHEMA = """
    CREATE TABLE a_first (n int);
    CREATE TABLE by_number (id int PRIMARY KEY, n int);
    CREATE TABLE by_text (id int, n int, k text GENERATED ALWAYS AS (md5(id::text)) STORED PRIMARY KEY);
    CREATE TABLE keyless (id int, n int);
    CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY HASH (id);
    CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""


class Writers:
    """Sessions whose transactions stay open for any time. Each has rows of its own, so none waits for another."""

    def __init__(self, stack, pg, chance):
        self.pg = pg
        self.chance = chance
        self.sessions = [stack.enter_context(psycopg.connect(pg.uri)) for _ in range(WRITERS)]
        self.next_id = 3000

    def write(self, steps):
        for _ in range(steps):
            writer = self.chance.randrange(WRITERS)
            session = self.sessions[writer]
            roll = self.chance.random()
            if roll < 0.2 / (writer + 1) ** 2:
                session.commit()
            elif roll > 0.98:
                session.rollback()
            else:
                wrapper = self.chance.choice(["{}", "SAVEPOINT s; {}; RELEASE s", "SAVEPOINT s; {}; ROLLBACK TO s"])
                session.execute(wrapper.format(self.statement(writer)))

    def statement(self, writer):
        table = self.chance.choice(TABLES)
        low = self.chance.randrange(self.next_id)
        some = f"id % {WRITERS} = {writer} AND id BETWEEN {low} AND {low + self.chance.choice([2, 40])}"
        self.next_id += WRITERS
        return self.chance.choice(
            [
                f"INSERT INTO {table} (id, n) VALUES ({self.next_id + writer}, 0)",
                f"UPDATE {table} SET n = n + 1 WHERE {some}",
                f"UPDATE {table} SET id = {self.next_id + writer} WHERE id = {low - low % WRITERS + writer}",
                f"DELETE FROM {table} WHERE {some}",
            ]
        )

    def maintain(self, round):
        table = self.chance.choice(TABLES)
        self.pg.execute(f"VACUUM FREEZE {table}")
        if self.chance.random() < 0.25:
            for session in self.sessions:
                session.commit()
            changes = [
                f"ALTER TABLE {table} ADD c{round} int DEFAULT {round}",
                f"ALTER TABLE {table} DROP n, ADD n int DEFAULT {round}",
                f"ALTER TABLE {table} ALTER n TYPE bigint USING n + 1",
                f"VACUUM FULL {table}",
            ]
            self.pg.execute(self.chance.choice(changes))


@pytest.mark.parametrize("format", FORMATS)
def test_each_finished_sync_equals_its_snapshot(pg, tmp_path, format):
    chance = random.Random(f"{SEED} {format}")
    pg.execute(SCHEMA)
    for table in TABLES:
        pg.execute(f"INSERT INTO {table} (id, n) SELECT g, g FROM generate_series(0, 2999) g")
    mirror = Mirror(pg, tmp_path / "mirror", format)
    statuses = set()
    usual_seconds = 0
    with contextlib.ExitStack() as stack:
        writers = Writers(stack, pg, chance)
        for round in range(ROUNDS):
            writers.write(chance.choice([0, 30, 30]))
            writers.maintain(round)
            is_killed = round > 0 and chance.random() < 0.4
            snapshot = None if is_killed else {table: mirror.source(table) for table in TABLES}
            job = mirror.start()
            assert "a_first" in job.stderr.readline()  # The sync has its snapshot now.
            start = time.monotonic()
            if is_killed:
                time.sleep(chance.random() * usual_seconds)
                job.kill()
                job.communicate()
                continue
            writers.write(15)
            tables = mirror.finish(job)
            usual_seconds = time.monotonic() - start
            for table in TABLES:
                assert mirror.read(tables[table]) == snapshot[table], (round, tables[table])
                statuses.add(tables[table]["status"])
    assert {"copied", "updated"} <= statuses
