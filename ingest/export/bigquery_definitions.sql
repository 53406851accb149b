-- Every table, view and routine of one project in one region, with the definitions of the views and
-- routines. It needs the role BigQuery Metadata Viewer. Set the project and the region, then:
--   bq query --nouse_legacy_sql --format=json --max_rows=1000000 < bigquery_definitions.sql \
--     > definitions/example-project-us.json
select
    table_catalog as object_catalog,
    table_schema as object_schema,
    table_name as object_name,
    table_type as object_type,
    if(table_type in ('VIEW', 'MATERIALIZED VIEW'), coalesce(ddl, ''), '') as definition
from `example-project`.`region-us`.INFORMATION_SCHEMA.TABLES
union all
select
    routine_catalog,
    routine_schema,
    routine_name,
    coalesce(routine_type, 'FUNCTION'),
    coalesce(ddl, '')
from `example-project`.`region-us`.INFORMATION_SCHEMA.ROUTINES;
