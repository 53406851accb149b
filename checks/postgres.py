"""A throwaway PostgreSQL server that logs as both CSV and JSON."""

import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from checks.product import CheckError

# The first with `jsonlog`.
OLDEST_VERSION = 15
PATIENCE_SECONDS = 30
ADMIN = "librarian"
PORT = 5432


@dataclass(frozen=True)
class Server:
    folder: Path

    @property
    def logs(self) -> tuple[Path, Path]:
        return self.folder / "log" / "server.csv", self.folder / "log" / "server.json"

    def connect(self, user: str, application: str = "psql") -> psycopg.Connection:
        return psycopg.connect(
            host=str(self.folder),
            port=PORT,
            dbname="postgres",
            user=user,
            application_name=application,
            autocommit=True,
            # Statements are prepared only where the workload says so.
            prepare_threshold=1000,
        )

    def is_ready(self) -> bool:
        try:
            self.connect(ADMIN).close()
        except psycopg.OperationalError:
            return False
        return True

    def has_logged_shutdown(self) -> bool:
        return all("database system is shut down" in log.read_text() for log in self.logs)


def programs() -> Path:
    on_path = shutil.which("postgres")
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    for server in [*servers, *([Path(on_path).resolve()] if on_path else [])]:
        version = subprocess.run([server, "-V"], capture_output=True, text=True, check=False).stdout
        major = re.search(r"\d+", version)
        if major and int(major[0]) >= OLDEST_VERSION:
            return server.parent
    raise CheckError(
        f"no PostgreSQL {OLDEST_VERSION} or later in /usr/lib/postgresql or on PATH; "
        "install it, as with `apt-get install postgresql`"
    )


def owner(folder: Path) -> dict[str, Any]:
    """How to run a program as the owner of `folder`. PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    os.chown(folder, account.pw_uid, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise CheckError(f"PostgreSQL did not {what} in {PATIENCE_SECONDS} seconds")
        time.sleep(0.05)


@contextmanager
def running(folder: Path, setting: str) -> Iterator[Server]:
    """On leaving, the server has stopped and its logs are complete."""
    bin_folder, data, output = programs(), folder / "data", folder / "output.txt"
    settings = [
        setting,
        # It trusts every client, so its only socket is in the private folder.
        "listen_addresses=",
        f"unix_socket_directories={folder}",
        f"port={PORT}",
        "fsync=off",
        "logging_collector=on",
        "log_destination=csvlog,jsonlog",
        f"log_directory={folder / 'log'}",
        "log_filename=server.log",
        "log_timezone=UTC",
    ]
    server = Server(folder)
    with output.open("w") as file:
        how = owner(folder) | {"cwd": folder, "stdout": file, "stderr": file}
        options = ["--auth=trust", "--no-sync", "--no-locale", "--encoding=UTF8", "-U", ADMIN]
        if subprocess.call([bin_folder / "initdb", *options, data], **how) != 0:
            raise CheckError(f"initdb failed:\n{output.read_text()}")
        flags = [f"--{each}" for each in settings]
        with subprocess.Popen([bin_folder / "postgres", "-D", data, *flags], **how) as process:
            try:
                wait_until(lambda: process.poll() is not None or server.is_ready(), "start")
                if process.returncode is not None:
                    raise CheckError(f"PostgreSQL stopped:\n{output.read_text()}")
                yield server
            finally:
                process.send_signal(signal.SIGINT)
    # The process that writes the logs outlives the server.
    wait_until(server.has_logged_shutdown, "finish its logs")
