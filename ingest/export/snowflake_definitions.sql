-- Every table, view and routine of the account, with the definitions of the views and routines.
-- Use a role that can read ACCOUNT_USAGE and see every materialized view and dynamic table. A secure
-- object may withhold its definition from all but its owner. Set the stage.
show materialized views in account;
set materialized_views = last_query_id();
show dynamic tables in account;
set dynamic_tables = last_query_id();

copy into @example_db.example_schema.example_stage/definitions/definitions.parquet
from (
    with shown as (
        select "database_name", "schema_name", "name", "text"
        from table(result_scan($materialized_views))
        union all
        select "database_name", "schema_name", "name", "text"
        from table(result_scan($dynamic_tables))
    )

    select
        t.table_catalog as object_catalog,
        t.table_schema as object_schema,
        t.table_name as object_name,
        iff(t.is_dynamic = 'YES', 'DYNAMIC TABLE', coalesce(t.table_type, 'OTHER')) as object_type,
        coalesce(v.view_definition, s."text", '') as definition,
        '' as language,
        '' as argument_signature,
        '' as data_type
    from snowflake.account_usage.tables as t
    left join snowflake.account_usage.views as v
        on v.table_catalog = t.table_catalog
        and v.table_schema = t.table_schema
        and v.table_name = t.table_name
        and v.deleted is null
    left join shown as s
        on s."database_name" = t.table_catalog
        and s."schema_name" = t.table_schema
        and s."name" = t.table_name
    where t.deleted is null
    union all
    select
        function_catalog, function_schema, function_name, 'FUNCTION', function_definition,
        iff(is_external = 'YES', 'EXTERNAL', function_language), argument_signature, data_type
    from snowflake.account_usage.functions
    where deleted is null
    union all
    select
        procedure_catalog, procedure_schema, procedure_name, 'PROCEDURE', procedure_definition,
        procedure_language, argument_signature, data_type
    from snowflake.account_usage.procedures
    where deleted is null
)
file_format = (type = parquet)
single = true
overwrite = true
max_file_size = 268435456
-- Without this the columns lose their names, and the file is refused.
header = true;
