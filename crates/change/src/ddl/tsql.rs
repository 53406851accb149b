//! SQL Server, Fabric and Synapse, for which there is no migration or rollback script.

use lineage_core::Dialect;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{Syntax, doubling_quotes};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: None,
    rollback: None,
    has_partitions: false,
    title: "SQL Server",
    types: "bigint binary bit char character date datetime datetime2 datetimeoffset dec decimal double \
        float geography geometry hierarchyid image int integer json money nchar ntext numeric nvarchar \
        real rowversion smalldatetime smallint smallmoney sql_variant sysname text time timestamp \
        tinyint uniqueidentifier varbinary varchar vector xml",
    strictness: Strictness::Loose,
    longest_name: None,
    has_string_labels: false,
    star_renaming: StarRenaming::Impossible,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::TSql,
    escape: doubling_quotes,
    create_schema: |it| format!("CREATE SCHEMA {};", it.name()),
    assert: |condition, message| format!("IF NOT ({condition}) THROW 50000, {message}, 1;"),
    raise: None,
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: false,
    lists_in_lower_case: false,
};
