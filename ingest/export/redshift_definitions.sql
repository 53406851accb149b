-- Every table, view and routine of one database, with the definitions of the views and routines.
-- The catalog is on the leader node, which UNLOAD cannot read, so save the result with a client.
-- Run it in each database, as a superuser:
--   psql --quiet --csv --file redshift_definitions.sql example_db > definitions/example_db.csv

-- With this search path, each table in a view is written with its schema.
set search_path = pg_catalog;

select
    current_database()::text as object_catalog,
    n.nspname::text as object_schema,
    c.relname::text as object_name,
    (case c.relkind when 'r' then 'BASE TABLE' else 'VIEW' end)::text as object_type,
    -- A materialized or late-binding view comes with its CREATE.
    (case c.relkind when 'r' then '' else pg_get_viewdef(c.oid, true) end)::text as definition,
    ''::text as "language",
    ''::text as argument_signature
from pg_class as c
join pg_namespace as n on n.oid = c.relnamespace
where c.relkind in ('r', 'v', 'm') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
union all
select
    current_database()::text,
    n.nspname::text,
    p.proname::text,
    (case p.prokind when 'p' then 'PROCEDURE' else 'FUNCTION' end)::text,
    p.prosrc::text,
    l.lanname::text,
    '(' || oidvectortypes(p.proargtypes) || ')'
from pg_proc_info as p
join pg_namespace as n on n.oid = p.pronamespace
join pg_language as l on l.oid = p.prolang
where n.nspname !~ '^pg_' and n.nspname <> 'information_schema';
