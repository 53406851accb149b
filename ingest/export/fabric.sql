-- The queries since yesterday (UTC) of one Fabric warehouse or SQL analytics endpoint. Run it in
-- each, as a contributor or higher, and save the result as CSV with headings, or as Parquet.
-- Fabric keeps 30 days. To go further back than yesterday, lower the -1.
select
    distributed_statement_id,
    start_time,
    total_elapsed_time_ms,
    login_name,
    program_name,
    label,
    db_name() as database_name,
    status,
    command
from queryinsights.exec_requests_history
where start_time >= dateadd(day, -1, cast(getutcdate() as date));
