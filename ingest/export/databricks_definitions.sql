-- Every table, view and routine in Unity Catalog that you may see, with the definitions of the views
-- and routines. A definition may be withheld from all but its owner.
-- Run it in the SQL editor, and download the whole result as CSV.
with signatures as (
    select
        specific_catalog,
        specific_schema,
        specific_name,
        array_join(
            transform(
                sort_array(collect_list(struct(ordinal_position, parameter_name, full_data_type))),
                p -> concat('`', p.parameter_name, '` ', p.full_data_type)
            ),
            ', '
        ) as parameters
    from system.information_schema.parameters
    group by specific_catalog, specific_schema, specific_name
)

select
    t.table_catalog as object_catalog,
    t.table_schema as object_schema,
    t.table_name as object_name,
    t.table_type as object_type,
    coalesce(v.view_definition, '') as definition,
    '' as language,
    '' as argument_signature,
    '' as data_type
from system.information_schema.tables as t
left join system.information_schema.views as v using (table_catalog, table_schema, table_name)
where t.table_catalog <> 'system'
union all
select
    r.routine_catalog,
    r.routine_schema,
    r.routine_name,
    r.routine_type,
    r.routine_definition,
    coalesce(r.external_language, r.routine_body),
    concat('(', coalesce(s.parameters, ''), ')'),
    r.data_type
from system.information_schema.routines as r
left join signatures as s using (specific_catalog, specific_schema, specific_name)
where r.routine_catalog <> 'system';
