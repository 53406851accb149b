//! BigQuery, which runs a script as one query and stops at the first error.
//!
//! A rollback clones nothing: a chain of clones may be only three deep, and a table that goes back
//! and forth would add a link each time.

use lineage_core::{DdlOptions, Dialect};
use lineage_edit::has_word;
use lineage_sql::Scalar::*;

use super::engine::{Engine, StarRenaming, Strictness};
use super::table_sql::{
    Syntax, TableSql, create_schema_if_missing, every_row, none_in, with_backslashes,
};
use crate::ChangeError;
use crate::migrate::column::{Typed, is_among};
use crate::migrate::rules::{
    MigrationRules, Rebuilding, Statements, UNWRAPPED, WholeTable, is_spelled, scalars,
};
use crate::migrate::sql_text::{TypeSyntax, key_clause};
use crate::migrate::step::Step;
use crate::rollback::plan::{Model, Plan, RollbackRules};
use crate::rollback::relocation::RelocationRules;
use crate::rollback::stage::{Stage, transaction};

pub(super) const ENGINE: Engine = Engine {
    syntax: &SYNTAX,
    migration: Some(&MIGRATION),
    rollback: Some(RollbackRules {
        opening: None,
        folds_databases: false,
        relocation: RelocationRules { copies_sources: false, quotes_hold_dots: true },
        copies_views: false,
        all_columns: None,
        compared: "data_type",
        inserts_by_position: false,
        needs_widths: None,
        stages,
    }),
    has_partitions: true,
    title: "BigQuery",
    types: "array bigdecimal bigint bignumeric bool boolean byteint bytes date datetime decimal \
        float64 geography int int64 integer interval json numeric range smallint string \
        struct time timestamp tinyint",
    strictness: Strictness::Literals,
    longest_name: None,
    has_string_labels: true,
    star_renaming: StarRenaming::Except,
};

const SYNTAX: Syntax = Syntax {
    dialect: Dialect::BigQuery,
    escape: with_backslashes,
    create_schema: create_schema_if_missing,
    assert: |condition, message| format!("ASSERT {condition}\nAS {message};"),
    raise: Some("ERROR"),
    information_schema: "INFORMATION_SCHEMA",
    describes_each_schema: true,
    lists_in_lower_case: false,
};

const MIGRATION: MigrationRules = MigrationRules {
    types: TypeSyntax::ANGLED,
    casts_to_sized_types: false,
    casts_structs_by_name: false,
    casts_booleans_freely: true,
    tolerant_cast: "SAFE_",
    comment_clause: Some(|text| format!(" OPTIONS (description = {text})")),
    column_mapping: None,
    pinning_keys: |layout, _| [&layout.partition_columns, &layout.cluster_keys],
    sets_not_null: false,
    drops_not_null: true,
    retype,
    retypes_by_cast: false,
    retypes_only_outside_transactions: false,
    renames_to_whole_name: false,
    require_renamable,
    column_rows: |table| Some(format!("{} AND is_hidden = 'NO'", table.rows_in("COLUMNS"))),
    column_name: "column_name",
    has_type: |table, _, ty| is_spelled(table, "data_type", ty),
    rebuilding: Some(REBUILDING),
    preview: |name, from| vec![format!("CREATE OR REPLACE TABLE {name} CLONE {from};")],
    has_clones: true,
    replace_view: |view, query| vec![format!("CREATE OR REPLACE VIEW {} AS {query}", view.name())],
    bound_views: None,
    undoes_ddl: false,
    wrap: |_, _| UNWRAPPED,
    pace,
};

const REBUILDING: Rebuilding = Rebuilding {
    policies: |table, columns| {
        let (rows, is_copied) =
            (table.rows_in("COLUMN_FIELD_PATHS"), is_among(table, "column_name", columns));
        vec![format!("{rows} AND {is_copied} AND ARRAY_LENGTH(policy_tags) > 0")]
    },
    is_adorned: "IFNULL(column_default, 'NULL') <> 'NULL' OR IFNULL(collation_name, 'NULL') <> 'NULL'",
    is_required: "is_nullable = 'NO' AND data_type NOT LIKE 'ARRAY%'",
    attachments: |table| vec![table.rows_in("KEY_COLUMN_USAGE")],
    update_needs_where: true,
    whole: WholeTable::Copy {
        forfeits: "its grants, row access policies, keys, indexes, defaults and options",
        layout,
        statements: |copy| {
            [vec![format!("{} AS {}", copy.create, copy.query)], copy.swap()].concat()
        },
    },
};

fn retype(table: TableSql, column: &Typed, from: &str, to: &str) -> Option<Statements> {
    let is_big = |ty: &str| ["bignumeric", "bigdecimal"].iter().any(|it| has_word(ty, it));
    let can = match scalars(table, from, to)? {
        // A BIGNUMERIC can only grow, whatever its digits.
        _ if is_big(from) && !is_big(to) => false,
        (Integer(_) | Decimal(_), Float(_)) => true,
        (from @ (Integer(_) | Decimal(_)), to @ Decimal(_)) | (from @ Text(_), to @ Text(_)) => {
            to.holds(from, SYNTAX.dialect)
        }
        _ => false,
    };
    can.then(|| vec![table.alter_column(&column.name, &format!("SET DATA TYPE {to}"))])
}

/// A table loses its indexes when it is renamed.
fn require_renamable(table: TableSql) -> Option<String> {
    let has_none = ["SEARCH_INDEXES", "VECTOR_INDEXES"].map(|it| none_in(&table.rows_in(it)));
    let message = "would lose an index if renamed. Drop it first, and create it again afterwards.";
    Some(table.require(&has_none, message))
}

fn layout(options: &DdlOptions) -> Option<String> {
    // The time at which a row arrived is no column, so it cannot be copied.
    if options.partition_columns.is_empty() != options.partition_expression.is_none() {
        return None;
    }
    let partitions = key_clause("PARTITION BY ", options.partition_expression.as_slice(), "")?;
    Some(partitions + &key_clause("CLUSTER BY ", &options.cluster_keys, "")?)
}

/// A table may be updated only this often in ten seconds.
const MOST_UPDATES: usize = 5;
/// BigQuery has no statement that sleeps.
const PAUSE: &str = "\
BEGIN
  DECLARE resume_at TIMESTAMP DEFAULT TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 10 SECOND);
  WHILE CURRENT_TIMESTAMP() < resume_at DO END WHILE;
END;";

/// Joins each run of alike `ALTER`s, in the last of their steps, and waits if too many are left.
fn pace(steps: &mut [Step]) {
    for steps in steps.chunk_by_mut(|first, second| first.table == second.table) {
        let start = format!("ALTER TABLE {} ", steps[0].table.quoted(SYNTAX.dialect));
        let kind = |statement: &str| {
            let clause = statement.strip_prefix(&start)?;
            // The manual gives `ALTER COLUMN` no list, so it is not joined.
            ["ADD COLUMN", "RENAME COLUMN", "DROP COLUMN"]
                .iter()
                .position(|it| clause.starts_with(it))
        };
        let mut joined: Vec<(usize, String)> = Vec::new();
        for (at, step) in steps.iter_mut().enumerate() {
            for statement in step.statements.drain(..) {
                let own = kind(&statement);
                match joined.last_mut().filter(|last| own.is_some() && kind(&last.1) == own) {
                    Some((owner, last)) => {
                        last.pop();
                        *last += &format!(",\n  {}", &statement[start.len()..]);
                        *owner = at;
                    }
                    None => joined.push((at, statement)),
                }
            }
        }
        let mut updates = 0;
        for (at, statement) in joined {
            if !statement.starts_with("ASSERT") && !statement.starts_with("CREATE SCHEMA") {
                if updates > 0 && updates % MOST_UPDATES == 0 {
                    steps[at].statements.push(PAUSE.into());
                }
                updates += 1;
            }
            steps[at].statements.push(statement);
        }
    }
}

/// The most that one transaction may change.
const TABLES_AT_ONCE: usize = 100;

fn stages(plan: &Plan) -> Result<Vec<Stage>, ChangeError> {
    let restore = plan.restored.iter().map(|it| plan.names(it)).map(|[blue, green]| {
        // A model that is new has no table in blue, and maybe no dataset in which to look for one.
        format!(
            "BEGIN\nCREATE OR REPLACE TABLE {green} COPY {blue};\nEXCEPTION WHEN ERROR THEN\n\
             IF @@error.message NOT LIKE '%Not found:%' THEN RAISE; END IF;\nEND;"
        )
    });
    Ok(vec![Stage::restore(restore.collect()), Stage::publish(publish(plan))])
}

fn publish(plan: &Plan) -> Vec<String> {
    // A dataset that is missing has no information schema to ask.
    let mut statements =
        [plan.schemas(), plan.column_checks(plan.tables()), plan.view_checks()].concat();
    statements.extend(save_grants(plan));
    let verb = if plan.allows_data_loss { "OR REPLACE TABLE" } else { "TABLE IF NOT EXISTS" };
    let names = plan.tables().map(|it| plan.names(it));
    statements.extend(names.map(|[blue, green]| format!("CREATE {verb} {blue} COPY {green};")));
    let refilled = Vec::from_iter(plan.tables().filter(|_| !plan.allows_data_loss));
    for models in refilled.chunks(TABLES_AT_ONCE) {
        let refills = models.iter().flat_map(|it| refill(plan, it));
        statements.extend(transaction("BEGIN TRANSACTION;", refills.collect()));
    }
    for (view, query) in plan.views() {
        statements.extend(define(plan, view, query));
        let own = format!("WHERE view_name = {}", plan.text(&plan.names(view)[0]));
        statements.extend((!plan.allows_data_loss).then(|| run_grants("statement", &own)));
    }
    statements
}

/// The columns are listed by name, with `_PARTITIONTIME` if the table has it.
fn refill(plan: &Plan, model: &Model) -> [String; 2] {
    let [blue, green] = plan.names(model);
    let all = every_row(&SYNTAX, model.options);
    let insert = format!(
        "EXECUTE IMMEDIATE (\n  SELECT {} || names || ') SELECT ' || names || {}\n  \
         FROM (SELECT STRING_AGG('`' || column_name || '`', ', ') AS names {} \
         AND column_name != '_PARTITIONDATE')\n);",
        plan.text(&format!("INSERT INTO {blue} (")),
        plan.text(&format!(" FROM {green} WHERE {all}")),
        plan.columns_of(&model.blue),
    );
    [format!("DELETE FROM {blue} WHERE {all};"), insert]
}

/// A view has only the options and descriptions that its statement gives, so blue's are read into
/// it. A list of columns must be whole and in order, which a trial of the query tells.
fn define(plan: &Plan, view: &Model, query: &str) -> [String; 3] {
    let ([blue, _], trial) = (plan.names(view), plan.trial(view));
    let old = plan.table(&view.blue);
    let statement = format!(
        "EXECUTE IMMEDIATE (SELECT {} || (
  SELECT IF(COUNT(description) = 0, '', ' (' || STRING_AGG(
    FORMAT('`%s` OPTIONS (description = %T)', column_name, description), ', ' ORDER BY ordinal_position) || ')')
  FROM (SELECT column_name, ordinal_position {})
  LEFT JOIN (SELECT field_path AS column_name, description FROM {}) USING (column_name)
) || (
  SELECT IFNULL(' OPTIONS (' || STRING_AGG(option_name || ' = ' || option_value, ', ') || ')', '')
  FROM {}
  AND option_name IN ('description', 'expiration_timestamp', 'friendly_name', 'labels', 'privacy_policy', 'tags')
) || {});",
        plan.text(&format!("CREATE OR REPLACE VIEW {blue}")),
        plan.columns_of(&trial),
        old.rows_in("COLUMN_FIELD_PATHS"),
        old.rows_in("TABLE_OPTIONS"),
        plan.text(&format!(" AS\n{query}")),
    );
    let trial = trial.quoted(plan.syntax.dialect);
    [
        format!("CREATE OR REPLACE VIEW {trial} AS\n{query};"),
        statement,
        format!("DROP VIEW {trial};"),
    ]
}

/// No clause carries a view's grants over to the one that replaces it, so they are noted as
/// statements. Repeating one for each view proves the right to grant, before blue is changed.
fn save_grants(plan: &Plan) -> Vec<String> {
    let save = |(view, _): (&Model, _)| {
        let ([name, _], blue) = (plan.names(view), &view.blue);
        let before = format!(
            "INSERT INTO lineage_grants SELECT {}, 'GRANT `' || privilege_type || {} \
             || STRING_AGG(FORMAT('%T', grantee), ', ') FROM {}.`region-",
            plan.text(&name),
            plan.text(&format!("` ON VIEW {name} TO ")),
            SYNTAX.dialect.quote(&plan.blue),
        );
        let after = format!(
            "`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES WHERE object_schema = {} AND object_name = {} \
             GROUP BY privilege_type",
            plan.text(blue.qualifiers().last().map_or("", |it| it)),
            plan.text(blue.table()),
        );
        let (is_old, [before, after]) =
            (plan.exists(blue), [before, after].map(|it| plan.text(&it)));
        format!(
            "IF {is_old} THEN\nEXECUTE IMMEDIATE {before}\n  || {REGION}\n  || {after};\nEND IF;"
        )
    };
    let mut statements = Vec::from_iter(plan.views().filter(|_| !plan.allows_data_loss).map(save));
    if !statements.is_empty() {
        statements.insert(0, format!("CREATE OR REPLACE TEMP TABLE {GRANTS};"));
        statements.push(run_grants("MIN(statement) AS statement", "GROUP BY view_name"));
    }
    statements
}

const GRANTS: &str = "lineage_grants (view_name STRING, statement STRING)";
/// Grants are listed only by region.
const REGION: &str = "LOWER(IFNULL(@@location, ERROR('Start this script with SET @@location.')))";

fn run_grants(item: &str, rows: &str) -> String {
    format!(
        "FOR saved IN (SELECT {item} FROM lineage_grants {rows}) DO\n  EXECUTE IMMEDIATE saved.statement;\nEND FOR;"
    )
}
