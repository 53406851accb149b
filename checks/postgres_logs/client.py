"""Send the workload to a server."""

import psycopg

from checks.postgres import ADMIN, Server
from checks.postgres_logs.workload import CONNECTIONS, PROJECT, ROWS, Step, Via
from checks.product import CheckError


def send(connection: psycopg.Connection, step: Step) -> None:
    match step.via:
        case Via.SIMPLE:
            connection.execute(step.sql)
        case Via.UNNAMED | Via.NAMED:
            connection.execute(step.sql, step.parameters, prepare=step.via is Via.NAMED)
        case Via.COPY_OUT:
            with connection.cursor().copy(step.sql) as copy:
                list(copy)
        case Via.COPY_IN:
            with connection.cursor().copy(step.sql) as copy:
                copy.write_row(step.parameters)


def perform(connection: psycopg.Connection, step: Step) -> None:
    try:
        for _ in range(step.times):
            send(connection, step)
    except psycopg.Error as error:
        if not step.fails:
            raise CheckError(f"`{step.sql}` failed: {error}") from error
    else:
        if step.fails:
            raise CheckError(f"`{step.sql}` was meant to fail")


def run(server: Server) -> None:
    # This is logged too, and none of it is a read.
    with server.connect(ADMIN) as admin:
        admin.execute((PROJECT / "schema.sql").read_text())
        admin.execute(ROWS)
        for user in sorted({user for user, _ in CONNECTIONS}):
            admin.execute(f"create role {user} login in role pg_read_all_data, pg_write_all_data")
    for user, steps in CONNECTIONS:
        with server.connect(user, "dbt" if user == "dbt" else "psql") as connection:
            for step in steps:
                perform(connection, step)
