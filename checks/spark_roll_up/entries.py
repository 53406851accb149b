"""Build BigQuery audit entries, and put them in each of the three envelopes."""

import json
from dataclasses import dataclass

from checks.product import Json

METADATA = "type.googleapis.com/google.cloud.audit.BigQueryAuditMetadata"
LOG = "projects/bank/logs/cloudaudit.googleapis.com%2Fdata_access"


@dataclass(frozen=True)
class Entry:
    time: str
    resource: str
    event: Json
    legacy: bool = False
    split: Json | None = None
    insert_id: str = ""
    user: str = ""


def table(name: str) -> str:
    return "projects/bank/datasets/{}/tables/{}".format(*name.split("."))


def job_name(job_id: str) -> str:
    return f"projects/billing-42/jobs/{job_id}"


def job(
    time: str,
    job_id: str,
    sql: str | None,
    *tables: str,
    kind: str = "jobChange",
    query: Json | None = None,
    config: Json | None = None,
    stats: Json | None = None,
    failed: bool = False,
    document: str | None = None,
) -> Entry:
    query_config = {"type": "QUERY", "queryConfig": {"query": sql, **(query or {})}} if sql else {}
    state = "DONE" if kind == "jobChange" else "RUNNING"
    error = {"errorResult": {"code": 3, "message": "Unrecognized name"}} if failed else {}
    body = {
        "jobName": job_name(job_id),
        "jobConfig": query_config | (config or {}),
        "jobStatus": {"jobState": state, **error},
        "jobStats": {"queryStats": {"referencedTables": list(map(table, tables))}} | (stats or {}),
    }
    event: Json = {kind: {"job": body}}
    if document:
        event["firstPartyAppMetadata"] = {"sheetsMetadata": {"docId": document}}
    return Entry(time, job_name(job_id), event)


def read(time: str, job_id: str | None, name: str, fields: str, **more: str | bool) -> Entry:
    owner = {"jobName": job_name(job_id)} if job_id else {}
    event = {"fields": fields.split(), "reason": "JOB", **owner, **more}
    return Entry(time, table(name), {"tableDataRead": event})


def legacy_job(time: str, job_id: str, sql: str, name: str) -> Entry:
    dataset, table_id = name.split(".")
    body = {
        "jobName": {"projectId": "billing-42", "jobId": job_id, "location": "US"},
        "jobConfiguration": {"query": {"query": sql}},
        "jobStatistics": {
            "referencedTables": [{"projectId": "bank", "datasetId": dataset, "tableId": table_id}]
        },
        "jobStatus": {"state": "DONE", "error": {}},
    }
    return Entry(time, job_name(job_id), {"jobCompletedEvent": {"job": body}}, legacy=True)


def camel_case(entry: Entry, root: str, content: Json) -> Json:
    payload = {"resourceName": entry.resource, "authenticationInfo": {"principalEmail": entry.user}}
    return {
        "timestamp": entry.time,
        "insertId": entry.insert_id,
        "logName": LOG,
        "split": entry.split,
        root: payload | content,
    }


def as_sink_row(entry: Entry) -> Json:
    metadata = json.dumps({"@type": METADATA, **entry.event})
    content: Json = (
        {"servicedata_v1_bigquery": entry.event} if entry.legacy else {"metadataJson": metadata}
    )
    return camel_case(entry, "protopayload_auditlog", content)


def as_log_entry(entry: Entry) -> Json:
    metadata = {"@type": METADATA, **entry.event}
    content = {"serviceData": entry.event} if entry.legacy else {"metadata": metadata}
    return camel_case(entry, "protoPayload", content)


def as_analytics_row(entry: Entry) -> Json:
    metadata = {"@type": METADATA, **entry.event}
    content = {"service_data": entry.event} if entry.legacy else {"metadata": metadata}
    payload = {
        "resource_name": entry.resource,
        "authentication_info": {"principal_email": entry.user},
    }
    split = entry.split and {k.replace("Splits", "_splits"): v for k, v in entry.split.items()}
    return {
        "timestamp": entry.time,
        "insert_id": entry.insert_id,
        "log_name": LOG,
        "split": split,
        "proto_payload": {"audit_log": payload | content},
    }
