"""Ingest the logs that a real ClickHouse and a real Trino write, and expect exact usage."""

import argparse
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from queue import Queue

from checks import product
from checks.engines import trino_server
from checks.product import ROOT

SCHEMA = [
    "CREATE TABLE shop.orders (id int, total int, status varchar, note varchar, spare int)",
    "CREATE TABLE shop.items (sku int, price int)",
    "CREATE VIEW shop.paid AS SELECT id, total AS amount FROM shop.orders WHERE status = 'paid'",
]
QUERIES = [
    "SELECT id FROM shop.orders WHERE note = 'it''s\n\tsecret' -- ; spare\n",
    "SELECT sum(total) FROM shop.orders",
    "SELECT sum(total) FROM shop.orders",
    "SELECT count(*) FROM shop.orders",
    "SELECT amount FROM shop.paid",
    "SELECT * FROM shop.items",
]
REFUSED = "SELECT spare, missing FROM shop.orders"
# All reads, and those by a star. Trino also lists the columns behind a view.
EXPECTED = {
    "orders.id": (1, 0),
    "orders.note": (1, 0),
    "orders.total": (2, 0),
    "paid.amount": (1, 0),
}
EXPECTED |= {"items.sku": (1, 1), "items.price": (1, 1)}
THROUGH_THE_VIEW = {"orders.id": (2, 0), "orders.total": (3, 0), "orders.status": (1, 0)}


def clickhouse(folder: Path) -> list[Path]:
    from chdb.session import Session

    config = folder / "config.xml"
    config.write_text("<clickhouse><query_log><table>query_log</table></query_log></clickhouse>")
    export = (ROOT / "ingest" / "export" / "clickhouse.sql").read_text()
    logs = {"Parquet": "log.parquet", "CSVWithNames": "log.csv", "JSONEachRow": "log.jsonl"}
    with Session(f"{folder / 'data'}?config-file={config}") as session:
        for sql in [
            "SET log_queries = 1",
            "CREATE DATABASE shop",
            "SET default_table_engine = 'Log'",
            *SCHEMA,
            *QUERIES,
        ]:
            session.query(sql)
        try:
            session.query(REFUSED)
        except RuntimeError:
            session.query("SYSTEM FLUSH LOGS")
        today = export.replace("toDate(now(), 'UTC') - 1", "toDate(now(), 'UTC')")
        for form, name in logs.items():
            (folder / name).write_bytes(session.query(today, form).bytes())
        whole = session.query("SELECT * FROM system.query_log", "JSONEachRow")
        (folder / "whole.jsonl").write_bytes(whole.bytes())
    return [folder / it for it in [*logs.values(), "whole.jsonl"]]


def trino(folder: Path) -> list[Path]:
    from trino.exceptions import TrinoUserError

    events: Queue[bytes] = Queue()

    class Listener(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            events.put(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(204)
            self.end_headers()

    listener, log = HTTPServer(("127.0.0.1", 0), Listener), folder / "events.jsonl"
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    with trino_server.running(folder, f"http://127.0.0.1:{listener.server_port}") as connect:
        cursor = connect("analyst").cursor()
        statements = ["CREATE SCHEMA shop", *SCHEMA, *QUERIES, REFUSED]
        for sql in statements:
            try:
                cursor.execute(sql).fetchall()
            except TrinoUserError:
                if sql != REFUSED:
                    raise
        lines: list[bytes] = []
        while sum(b'"user":"analyst"' in it.replace(b" ", b"") for it in lines) < len(statements):
            lines.append(events.get(timeout=trino_server.PATIENCE_SECONDS))
    listener.shutdown()
    log.write_bytes(b"\n".join(lines))
    return [log]


def differences(engine: str, folder: Path) -> Iterator[str]:
    folder.mkdir()
    logs = {"clickhouse": clickhouse, "trino": trino}[engine](folder)
    (folder / "schema.sql").write_text(";\n".join(SCHEMA))
    expected = EXPECTED | (THROUGH_THE_VIEW if engine == "trino" else {})
    for log in logs:
        store = folder / f"store-{log.name}"
        product.ask("ingest", folder / "schema.sql", log, "--dialect", engine, "--store", store)
        actual = {
            f"{row['id'].rpartition('.')[2]}.{row['column']}": (row["reads"], row["star_reads"])
            for row in product.ask("usage", "--store", store)["columns"]
            if row["reads"] or row["star_reads"]
        }
        if actual != expected:
            yield f"{engine}, {log.name}: expected {expected}, got {actual}"


def problems(engines: list[str], folder: Path) -> list[str]:
    return [it for engine in engines for it in differences(engine, folder / engine)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m checks.engines.logs", description=__doc__)
    parser.add_argument("engines", nargs="+", choices=["clickhouse", "trino"])
    check = partial(problems, parser.parse_args().engines)
    return product.run_in_scratch("engine-logs", check, "each real log gives the exact usage")


if __name__ == "__main__":
    sys.exit(main())
