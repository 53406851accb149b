"""A stand-in on loopback for Looker's API, with one Look, and for a webhook."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOK = {
    "id": "1",
    "title": "Tiers",
    "query": {"model": "bank", "view": "customers", "fields": ["customers.tier"]},
}
ANSWERS: dict[str, object] = {
    "/api/4.0/login": {"access_token": "token", "expires_in": 3600},
    "/api/4.0/dashboards/search": [],
    "/api/4.0/looks/search": [{"id": "1"}],
    "/api/4.0/looks/1": LOOK,
    "/api/4.0/queries/run/json": [],
    "/hook": {},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = ANSWERS.get(self.path.split("?")[0])
        self.send_response(404 if answer is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def services() -> Iterator[dict[str, str]]:
    """Gives the variables that the manual tells its readers to set."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        yield {
            "LOOKERSDK_BASE_URL": address,
            "LOOKERSDK_CLIENT_ID": "id",
            "LOOKERSDK_CLIENT_SECRET": "secret",
            "SLACK_URL": f"{address}/hook",
        }
        server.shutdown()
