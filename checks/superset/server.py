"""A real Superset on loopback, and a browser that opens one of its dashboards."""

import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

from checks.product import ROOT, CheckError, Json

SUPERSET = Path(os.environ.get("SUPERSET", ROOT / ".tools" / "superset-venv" / "bin" / "superset"))
PATIENCE_SECONDS = 300
ADMIN = "--username admin --firstname a --lastname a --email admin@example.com --password admin"


def wait_until(what: str, is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise CheckError(f"gave up waiting for {what}")
        time.sleep(0.5)


@contextmanager
def running(command: list[str], log: Path, env: dict[str, str] | None = None) -> Iterator[None]:
    with (
        log.open("a") as output,
        subprocess.Popen(command, env=env, stdout=output, stderr=output) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


@dataclass(frozen=True)
class Superset:
    home: Path
    address: str

    def send(
        self, path: str, body: Json | None = None, method: str | None = None
    ) -> tuple[int, bytes]:
        data = None if body is None else json.dumps(body).encode()
        request = Request(
            self.address + path, data, {"Content-Type": "application/json"}, method=method
        )
        try:
            with build_opener(ProxyHandler({})).open(request) as response:
                return response.status, response.read()
        except HTTPError as error:
            return error.code, error.read()

    def api(self, path: str, body: Json | None = None, method: str | None = None) -> Json:
        status, text = self.send(f"/api/v1/{path}", body, method)
        if status >= 300:
            raise CheckError(f"Superset answered {path} with {status}: {text[:600]!r}")
        answer: Json = json.loads(text)
        return answer

    def is_up(self) -> bool:
        try:
            return self.send("/health")[0] == 200
        except URLError:
            return False

    def requests(self) -> dict[int, Json]:
        """The last request for data that the browser made for each chart."""
        lines = (self.home / "requests.jsonl").read_text().split("\n")[:-1]
        found = ((it.get("form_data", {}).get("slice_id"), it) for it in map(json.loads, lines))
        return {chart: request for chart, request in found if chart}

    def browse(self, dashboard: int, charts: set[int]) -> dict[int, Json]:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if chromium is None:
            raise CheckError("no chromium on PATH; install it, or set CHROMIUM")
        (self.home / "requests.jsonl").touch()
        command = [
            chromium,
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *[
                "--headless",
                "--disable-gpu",
                "--no-first-run",
                "--no-proxy-server",
                "--window-size=1600,4000",
            ],
            *["--disable-background-networking", "--disable-component-update", "--disable-sync"],
            # Without a debugger to wait for, a headless browser quits once the page has loaded.
            "--remote-debugging-port=0",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={self.home / 'browser'}",
            f"{self.address}/superset/dashboard/{dashboard}/",
        ]
        with running(command, self.home / "browser.log"):
            wait_until("the browser to query each chart", lambda: charts <= set(self.requests()))
        return self.requests()


@contextmanager
def start(home: Path) -> Iterator[Superset]:
    if not SUPERSET.is_file():
        raise CheckError(f"no Superset at {SUPERSET}; run `make check-superset`, or set SUPERSET")
    home.mkdir()
    env = os.environ | {
        "SUPERSET_HOME": str(home),
        "SUPERSET_CONFIG_PATH": str(Path(__file__).with_name("superset_config.py")),
        "SCARF_ANALYTICS": "false",
        "DO_NOT_TRACK": "1",
    }
    for step in ("db upgrade", f"fab create-admin {ADMIN}", "init"):
        done = subprocess.run(
            [SUPERSET, *step.split()], env=env, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise CheckError(f"`superset {step}` failed: {done.stderr[-2000:]}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        str(SUPERSET),
        "run",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--without-threads",
    ]
    with running(command, home / "server.log", env):
        superset = Superset(home, f"http://127.0.0.1:{port}")
        wait_until("Superset to start", superset.is_up)
        yield superset
