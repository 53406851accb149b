-- One UTC day of BigQuery audit logs, from the table that a log sink fills.
-- Set the bucket and the table, then:
--   bq query --nouse_legacy_sql --parameter=day:DATE:2026-03-01 < bigquery_sink.sql
declare export_day date default @day;

export data options (
    uri = concat('gs://example-bucket/logs/', cast(export_day as string), '/sink-*.parquet'),
    format = 'PARQUET',
    compression = 'SNAPPY',
    overwrite = true
) as
-- The payload goes whole, because a sink's table has only the fields that have arrived so far.
select `timestamp`, insertId, logName, `split`, protopayload_auditlog
-- EXPORT DATA cannot read a wildcard table. If the sink writes a table a day, first copy the
-- day's rows to a temporary table, as bigquery_jobs.sql does.
from `example-project.audit.cloudaudit_googleapis_com_data_access`
where `timestamp` >= timestamp(export_day)
    and `timestamp` < timestamp(export_day + 1)
    and protopayload_auditlog.serviceName like 'bigquery%';
