"""A BigQuery dbt project of any size, as the artifacts that dbt would write for it."""

import re
from pathlib import Path

from checks.artifacts import Artifacts, Columns

REFERENCE = re.compile(r"\{(\w+)\}")


class Project:
    def __init__(self) -> None:
        self.artifacts = Artifacts("bigquery", "warehouse", "analytics")
        self.columns: dict[str, Columns] = {}

    def add(self, name: str, sql: str | None, columns: Columns) -> str:
        """A model whose SQL calls its parents `{name}` or, without SQL, a seed."""
        node = self.artifacts.add(name, sql)
        node["original_file_path"] = f"models/{name}.sql" if sql else f"seeds/{name}.csv"
        # Only the peers need these.
        key, place = self.artifacts.keys[name], self.artifacts
        node |= {"unique_id": key, "resource_type": key.split(".")[0], "alias": name}
        node |= {"database": place.database, "schema": place.schema}
        if sql:
            node["raw_code"] = REFERENCE.sub(r"{{ ref('\1') }}", sql)
        else:
            # dlin reads no catalog.
            node["columns"] = {it: {"name": it} for it in columns}
        self.artifacts.describe(name, columns)
        self.columns[name] = columns
        return name

    def write(self, folder: Path) -> Path:
        return self.artifacts.write(folder)
