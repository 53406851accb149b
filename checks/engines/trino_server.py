"""A throwaway Trino server on loopback."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from checks.product import ROOT, CheckError

PATIENCE_SECONDS = 180
PLUGINS = ("memory", "http-event-listener")


def installation() -> Path:
    prefix = Path(os.environ.get("TRINO_PREFIX", ROOT / ".tools" / "trino"))
    if not (prefix / "opt" / "trino-server").is_dir():
        raise CheckError(
            f"no Trino in {prefix}; run `micromamba create -p {prefix} -c conda-forge "
            "trino-server`, or set TRINO_PREFIX"
        )
    return prefix


@contextmanager
def running(folder: Path, listener: str = "") -> Iterator[Callable[[str], Any]]:
    """Gives a function that connects as a user. Events are posted to the URL `listener`."""
    from trino import dbapi, exceptions

    prefix = installation()
    home = prefix / "opt" / "trino-server"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    files = {
        "config": f"""node.environment=check node.id=only
            node.bind-ip=127.0.0.1 node.internal-address=127.0.0.1 http-server.http.port={port}
            node-scheduler.include-coordinator=true
            discovery.uri=http://127.0.0.1:{port} http-server.log.enabled=false
            task.concurrency=1 query.max-hash-partition-count=1 query.min-hash-partition-count=1
            query.max-history=10 query.min-expire-age=10s join-distribution-type=BROADCAST""",
        "catalog/memory": "connector.name=memory",
        "event-listener": listener
        and f"""event-listener.name=http http-event-listener.log-completed=true
            http-event-listener.connect-ingest-uri={listener}""",
    }
    (folder / "etc" / "catalog").mkdir(parents=True)
    for name, settings in filter(all, files.items()):
        (folder / "etc" / f"{name}.properties").write_text("\n".join(settings.split()))
    (folder / "plugin").mkdir()
    for plugin in PLUGINS:
        (folder / "plugin" / plugin).symlink_to(home / "plugin" / plugin)

    def connect(user: str) -> Any:
        return dbapi.connect(
            host="127.0.0.1", port=port, user=user, catalog="memory", schema="default"
        )

    def is_ready() -> bool:
        try:
            # It answers before its one node takes work.
            for sql in ("CREATE TABLE IF NOT EXISTS ready (a int)", "SELECT * FROM ready"):
                connect("admin").cursor().execute(sql).fetchall()
        except (exceptions.Error, exceptions.HttpError, exceptions.TrinoQueryError):
            return False
        return True

    options = ["-Xmx3g", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
    options += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"]
    command = [prefix / "bin" / "java", "-cp", home / "lib" / "*", *options]
    log, deadline = folder / "output.txt", time.monotonic() + PATIENCE_SECONDS
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*map(str, command), "io.trino.server.TrinoServer"],
            cwd=folder,
            stdout=output,
            stderr=output,
        ) as server,
    ):
        try:
            while not is_ready():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise CheckError(f"Trino did not start:\n{log.read_text()[-2000:]}")
                time.sleep(1)
            yield connect
        finally:
            server.kill()
