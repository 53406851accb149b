-- Every table and view of one catalog, with the definitions of the views. Run it for each catalog:
--   trino --catalog example --output-format CSV_HEADER --file trino_definitions.sql \
--     > definitions/example.csv
-- No table lists Trino's stored functions. Save what SHOW CREATE FUNCTION prints for each in a .sql
-- file beside the result.
select
    t.table_catalog as object_catalog,
    t.table_schema as object_schema,
    t.table_name as object_name,
    -- INFORMATION_SCHEMA calls a materialized view a base table.
    if(m.name is null, t.table_type, 'MATERIALIZED VIEW') as object_type,
    coalesce(m.definition, v.view_definition, '') as definition
from information_schema.tables as t
left join information_schema.views as v
    on v.table_schema = t.table_schema and v.table_name = t.table_name
left join system.metadata.materialized_views as m
    on m.catalog_name = t.table_catalog and m.schema_name = t.table_schema and m.name = t.table_name
where t.table_schema <> 'information_schema';
