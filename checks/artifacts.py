"""Small dbt artifacts, for checks that bring their own warehouse."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from checks.product import Json

Columns = dict[str, str]


@dataclass
class Artifacts:
    adapter: str
    database: str
    schema: str
    nodes: Json = field(default_factory=dict)
    catalog: Json = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)

    def table(self, name: str) -> str:
        quote = "`" if self.adapter in ("bigquery", "databricks") else '"'
        return ".".join(quote + it + quote for it in (self.database, self.schema, name))

    def add(self, name: str, sql: str | None, materialized: str = "table") -> Json:
        """A model whose SQL calls its parents `{name}` or, without SQL, a seed."""
        key = f"{'model' if sql else 'seed'}.p.{name}"
        parents = {self.keys[it]: it for it in re.findall(r"{(\w+)}", sql or "") if it in self.keys}
        node: Json = {"name": name, "package_name": "p", "fqn": ["p", name]}
        node |= {"relation_name": self.table(name), "depends_on": {"nodes": list(parents)}}
        node["config"] = {"materialized": materialized if sql else "seed"}
        node["checksum"] = {"name": "sha256", "checksum": sql or name}
        if sql:
            node["compiled_code"] = sql.format(**{it: self.table(it) for it in parents.values()})
        self.nodes[key], self.keys[name] = node, key
        return node

    def describe(self, name: str, columns: Columns) -> None:
        listed = {it: {"type": columns[it], "index": at} for at, it in enumerate(columns)}
        place = {"database": self.database, "schema": self.schema, "name": name, "type": "table"}
        self.catalog[self.keys[name]] = {"metadata": place, "columns": listed}

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        metadata = {"adapter_type": self.adapter, "project_name": "p"}
        for name, nodes in (("manifest", self.nodes), ("catalog", self.catalog)):
            version = {"dbt_schema_version": f"dbt/{name}/v1.json"}
            content = {"metadata": metadata | version, "nodes": nodes}
            (folder / f"{name}.json").write_text(json.dumps(content))
        return folder
