-- Every table, view and routine of one database, with the definitions of the views and routines.
-- Any user may run it. Run it in each database:
--   psql --quiet --csv --file postgres_definitions.sql example_db > definitions/example_db.csv

-- With no search path, each table in a view is written with its schema.
set search_path = '';

with objects as (
    select
        'pg_class'::regclass as catalog_id,
        oid,
        relnamespace as schema_id,
        relname as object_name,
        case relkind
            when 'v' then 'VIEW'
            when 'm' then 'MATERIALIZED VIEW'
            when 'f' then 'FOREIGN'
            else 'BASE TABLE'
        end as object_type,
        case when relkind in ('v', 'm') then pg_get_viewdef(oid) end as definition
    from pg_class
    where relkind in ('r', 'p', 'f', 'v', 'm') and relpersistence <> 't'
    union all
    select
        'pg_proc'::regclass,
        p.oid,
        p.pronamespace,
        p.proname,
        case p.prokind when 'p' then 'PROCEDURE' else 'FUNCTION' end,
        case p.prokind
            -- An aggregate reads what its own functions read.
            when 'a' then (
                select string_agg(format('%s.%I()', f.pronamespace::regnamespace, f.proname), ' + ')
                from pg_aggregate as a
                join pg_proc as f on f.oid in (a.aggtransfn, a.aggfinalfn)
                where a.aggfnoid = p.oid
            )
            else pg_get_functiondef(p.oid)
        end
    from pg_proc as p
)

select
    current_database() as object_catalog,
    n.nspname as object_schema,
    o.object_name,
    o.object_type,
    coalesce(o.definition, '') as definition
from objects as o
join pg_namespace as n on n.oid = o.schema_id
where n.nspname !~ '^pg_'
    and n.nspname <> 'information_schema'
    -- An extension's own objects are left out.
    and not exists (
        select from pg_depend as d
        where d.classid = o.catalog_id and d.objid = o.oid and d.deptype = 'e'
    )
order by 2, 3, 5;
