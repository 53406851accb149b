-- The queries since yesterday (UTC). Each server has its own log, so run it on each, or read from
-- clusterAllReplicas('example_cluster', system.query_log). To go further back, raise the 1.
--   clickhouse-client --queries-file clickhouse.sql --format Parquet > logs/$(date -u +%F).parquet
-- A query is missing if it ran with log_queries = 0, or with log_queries_probability under 1.
select
    query_id,
    initial_query_id,
    toString(type) as type,
    toUnixTimestamp64Micro(query_start_time_microseconds) as query_start_time_microseconds,
    query_duration_ms,
    initial_user,
    client_name,
    http_user_agent,
    log_comment,
    current_database,
    query_kind,
    query,
    tables,
    exception
from system.query_log as log
where toDate(log.event_time, 'UTC') >= toDate(now(), 'UTC') - 1 and log.type != 'QueryStart'
