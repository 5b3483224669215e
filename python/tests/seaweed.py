"""A real S3 server on loopback."""

import contextlib
import json
import socket
import subprocess
import time

import pyarrow.fs
from support import need

KEY, SECRET, BUCKET = "test-key", "test-secret", "lake"


def free_ports(count):
    return [reserve_port() for _ in range(count)]


def reserve_port():
    """Leave a port in TIME_WAIT. For a minute the system then gives it only to a server that asks for it by number."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


@contextlib.contextmanager
def serve(home, catalog_port=0):
    """Start SeaweedFS with an empty bucket. Yield its endpoint, and pyarrow's own client for it.

    With a port it also serves its Iceberg REST catalog there.
    """
    identity = {"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = f"""
        -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none
        -master.volumeSizeLimitMB=64 -volume.max=100 -volume.minFreeSpace=0 -s3 -s3.config=s3.json
        -s3.port.iceberg={catalog_port} -filer.localSocket={home}/f.sock -s3.localSocket={home}/s.sock
    """.split()
    ports = free_ports(8)
    for i, service in enumerate(["s3", "master", "volume", "filer"]):
        flags += [f"-{service}.port={ports[2 * i]}", f"-{service}.port.grpc={ports[2 * i + 1]}"]
    command, endpoint = [need("URSUSBRIDGE_WEED"), "server", *flags], f"http://127.0.0.1:{ports[0]}"
    client = pyarrow.fs.S3FileSystem(
        access_key=KEY, secret_key=SECRET, region="us-east-1", endpoint_override=endpoint, allow_bucket_creation=True
    )
    with (home / "log").open("w") as log, subprocess.Popen(command, cwd=home, stdout=log, stderr=log) as server:
        try:
            wait_until_it_stores(client)
            yield endpoint, client
        finally:
            server.kill()


def wait_until_it_stores(client):
    deadline = time.monotonic() + 120
    while True:
        try:
            client.create_dir(BUCKET)
            with client.open_output_stream(f"{BUCKET}/ready") as out:
                out.write(bytes(1 << 16))
            return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
