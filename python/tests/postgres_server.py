"""A real PostgreSQL server on loopback, with passwords, TLS and a log of its statements."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import psycopg
import pyarrow.parquet as pq
from seaweed import free_ports
from support import CLI, need

PASSWORD = "tr0ub4dor"


class Server:
    def __init__(self, directory, port, restart):
        self.restart = restart
        self.port = port
        self.certificate = directory / "server.crt"
        self.log = directory / "log"
        self.numbers = itertools.count()

    def uri(self, database, user="me"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    @contextlib.contextmanager
    def database(self, scratch, options=""):
        name = f"db{next(self.numbers)}"
        with psycopg.connect(self.uri("postgres"), autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} {options}")
        with psycopg.connect(self.uri(name), autocommit=True, client_encoding="UTF8") as connection:
            yield Database(self, name, connection, scratch)


class Database:
    """A database, a superuser's connection to it, and ways to export from it to `dest`."""

    def __init__(self, server, name, connection, scratch):
        self.server = server
        self.name = name
        self.uri = server.uri(name)
        self.connection = connection
        self.dest = scratch / "out.parquet"

    def execute(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else None

    def role(self, options=""):
        """Make a role without privileges, and return its name and its URI."""
        name = f"role{next(self.server.numbers)}"
        self.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' {options}")
        return name, self.server.uri(self.name, name)

    def wait_for(self, sql):
        deadline = time.monotonic() + 60
        while not self.execute(sql)[0][0]:
            assert time.monotonic() < deadline, sql
            time.sleep(0.02)

    def start(self, sql, *flags, uri=None, env=None):
        source = [] if "--from-driver" in flags else ["--from-uri", uri or self.uri]
        command = [CLI, "export", *source, "--overwrite", "--verify", *flags, sql, self.dest]
        self.dest.unlink(missing_ok=True)
        return subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=os.environ | (env or {})
        )

    def finish(self, job):
        _, message = job.communicate(timeout=120)
        assert job.returncode == 0, message
        return pq.read_table(self.dest)

    def export(self, sql, *flags, **options):
        return self.finish(self.start(sql, *flags, **options))

    def failure(self, job, code=1):
        """Return the message of an export that must fail, publish nothing and show no password."""
        _, message = job.communicate(timeout=120)
        assert job.returncode == code, message
        assert not self.dest.exists()
        assert PASSWORD not in message
        return message

    def refuse(self, sql, *flags, code=1, **options):
        return self.failure(self.start(sql, *flags, **options), code)


@contextlib.contextmanager
def serve():
    programs = Path(need("URSUSBRIDGE_POSTGRES"))
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL does not run as root
    with tempfile.TemporaryDirectory() as name:  # pytest's own directories are closed to other users
        directory = Path(name)
        if user:
            shutil.chown(directory, user)
        run = partial(subprocess.run, check=True, user=user, cwd=directory, capture_output=True)
        (directory / "password").write_text(PASSWORD)
        cluster = "-D data -U me --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        run([programs / "initdb", *cluster.split()])
        key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout server.key"
        subject = "-subj /CN=db.test -addext subjectAltName=DNS:db.test"
        run(f"openssl req -x509 {key} {subject} -out server.crt".split())
        [port] = free_ports(1)
        settings = (
            f"-p {port} -h 127.0.0.1 -k '' -F -c log_statement=all -c autovacuum=off -c max_prepared_transactions=1 "
            "-c ssl=on -c ssl_cert_file=../server.crt -c ssl_key_file=../server.key"
        )
        start = partial(run, [programs / "pg_ctl", "-D", "data", "-l", "log", "-o", settings, "-w", "start"])

        def restart(command):
            """Run a shell command in the server's directory while the server is down."""
            run([programs / "pg_ctl", "-D", "data", "-m", "fast", "stop"])
            run(command, shell=True)
            start()

        start()
        try:
            yield Server(directory, port, restart)
        finally:
            run([programs / "pg_ctl", "-D", "data", "-m", "immediate", "stop"])
