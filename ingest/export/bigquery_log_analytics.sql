-- One UTC day of BigQuery audit logs, from the dataset linked to a Log Analytics bucket.
-- Set the bucket and the view, then:
--   bq query --nouse_legacy_sql --parameter=day:DATE:2026-03-01 < bigquery_log_analytics.sql
declare export_day date default @day;

export data options (
    uri = concat('gs://example-bucket/logs/', cast(export_day as string), '/analytics-*.parquet'),
    format = 'PARQUET',
    compression = 'SNAPPY',
    overwrite = true
) as
select
    `timestamp`,
    insert_id,
    log_name,
    `split`,
    struct(struct(
        proto_payload.audit_log.resource_name,
        struct(
            proto_payload.audit_log.authentication_info.principal_email,
            proto_payload.audit_log.authentication_info.principal_subject
        ) as authentication_info,
        struct(
            proto_payload.audit_log.request_metadata.caller_supplied_user_agent
        ) as request_metadata,
        nullif(to_json_string(proto_payload.audit_log.metadata), 'null') as metadata,
        nullif(to_json_string(proto_payload.audit_log.service_data), 'null') as service_data
    ) as audit_log) as proto_payload
from `example-project.linked_logs._AllLogs`
where `timestamp` >= timestamp(export_day)
    and `timestamp` < timestamp(export_day + 1)
    and log_id = 'cloudaudit.googleapis.com/data_access'
    and proto_payload.audit_log.service_name like 'bigquery%';
