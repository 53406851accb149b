//! The SQL that a template could give, roughly: all its text and strings, with gaps for values.

use lineage_sql::spelled_words;

use crate::lexer::{Kind, Language, Piece, last_word, pieces, segments};
use crate::unrendered::without_comments;

/// These stand for any value, and for a table that is accounted for.
const VALUE: char = '\u{1}';
const KNOWN_TABLE: &str = "\u{2}";

const READING_WORDS: [&str; 3] = ["from", "join", "update"];
const OTHER_TABLE_WORDS: [&str; 8] =
    ["into", "table", "references", "using", "copy", "clone", "truncate", "analyze"];
/// Statements and macros that take every column of a table.
const WHOLE_ROW_WORDS: [&str; 7] =
    ["copy", "unload", "clone", "row_to_json", "to_json", "to_jsonb", "to_json_string"];
/// After any other word, `table t` is short for `select * from t`.
const WORDS_BEFORE_TABLE: &str = "create replace alter drop truncate lock on analyze optimize vacuum \
    refresh describe into from to temp temporary transient external unlogged dynamic overwrite";
const WORDS_BEFORE_COLUMN: &str = "select distinct where and or not by set column having when case";
/// Names in Jinja whose values come from outside the template.
const OUTSIDE_NAMES: [&str; 6] = ["var", "env_var", "graph", "columns", "rows", "load_result"];
const WHOLE_ROW_CALLS: [&str; 2] = ["get_columns_in_relation", "get_columns_in_query"];
/// What these are given is for people.
const MESSAGES: [&str; 3] = ["log(", "print(", "exceptions."];

#[derive(Default)]
pub struct ApproximateSql {
    sql: String,
    /// The variables that are set to a `ref` or a `source`.
    relations: Vec<String>,
    lists_columns: bool,
    /// Not all that its tags work with is among its strings.
    pub has_outside_value: bool,
    pub reads_meta: bool,
    /// Each string of a tag, on its own.
    pub strings: Vec<String>,
    pub tables: Vec<Table>,
    pub has_this: bool,
    pub runs_queries: bool,
}

#[derive(PartialEq)]
pub enum Table {
    Referred(Call),
    /// A name that is qualified, or that stands where a table does.
    Spelled {
        schema: Option<String>,
        name: String,
        follows_keyword: bool,
    },
    Computed,
}

/// A call of `ref`, `source` or `function`.
#[derive(PartialEq)]
pub struct Call {
    pub is_source: bool,
    pub arguments: Vec<String>,
}

impl ApproximateSql {
    pub fn new(template: &str) -> Self {
        let mut sql = Self::default();
        for piece in pieces(template, Language::Jinja) {
            match piece.kind {
                Kind::Text => sql.sql.push_str(&without_comments(piece.text)),
                _ => sql.add_tag(&piece),
            }
        }
        sql.add_spelled_tables();
        sql
    }

    /// Adds what its tags get from elsewhere, where that is known.
    pub fn add_strings(&mut self, strings: &[String]) {
        strings.iter().for_each(|it| self.sql.extend([";", it]));
        self.strings.extend_from_slice(strings);
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        spelled_words(&self.sql)
    }

    pub fn has_computed_table(&self) -> bool {
        self.tables.contains(&Table::Computed)
    }

    pub fn takes_whole_rows(&self) -> bool {
        let is_star = |(at, _): (usize, &str)| {
            let before = self.sql[..at].trim_end();
            let uncounted = before.trim_end_matches(|it: char| it.is_ascii_digit() || it == ' ');
            before.ends_with(['.', ','])
                || is_among(last_word(before), &["select", "distinct", "all"])
                || is_among(last_word(uncounted), &["top"])
                || before.strip_suffix('(').is_some_and(|it| !is_among(last_word(it), &["count"]))
        };
        let tokens =
            Vec::from_iter([""].into_iter().chain(
                self.sql.split([' ', '\n', '\r', '\t', '(', ';']).filter(|it| !it.is_empty()),
            ));
        let is_table_query = |it: &[&str]| {
            is_among(it[1], &["table"])
                && (is_among(it[0], &["as"])
                    || it[2] == KNOWN_TABLE
                    || it[2].contains(['.', VALUE]))
                && !is_listed(it[0], WORDS_BEFORE_TABLE)
        };
        // With no list of columns, an INSERT fills them all by position. A log may only name `this`.
        let fills_all = |it: &[&str]| {
            is_among(it[0], &["insert"])
                && (it[2] == KNOWN_TABLE || !self.has_this)
                && is_among(it[3], &["values", "select", "with"])
        };
        self.lists_columns
            || tokens.windows(4).any(fills_all)
            || self.sql.match_indices('*').any(is_star)
            || self.words().any(|it| is_among(it, &WHOLE_ROW_WORDS))
            || tokens.windows(3).any(is_table_query)
            // DuckDB's `from t` is short for `select * from t`.
            || tokens.windows(2).any(|it| is_among(it[0], &["as"]) && is_among(it[1], &["from"]))
            || (self.has_outside_value && self.has_computed_column())
    }

    /// A value stands where a column could, as in `max({{ c }})` but not in `day > {{ start }}`.
    fn has_computed_column(&self) -> bool {
        let is_in_name = |it: char| it.is_alphanumeric() || "_.\"`\u{1}".contains(it);
        let has_one = |statement: &str| {
            let has = |words: &[&str]| spelled_words(statement).any(|it| is_among(it, words));
            let (is_grant, has_join) = (
                has(&["grant", "revoke"]) && !has(&["from", "where", "index"]),
                has(&["join", "merge"]),
            );
            !is_grant
                && statement.match_indices(VALUE).any(|(at, _)| {
                    let before = statement[..at].trim_end_matches(is_in_name).trim_end();
                    match before.strip_suffix('(') {
                        Some(call) => !is_among(last_word(call), &["in", "values"]),
                        None => {
                            let word = last_word(before);
                            before.ends_with(',')
                                || is_listed(word, WORDS_BEFORE_COLUMN)
                                || (has_join && is_among(word, &["on"]))
                        }
                    }
                })
        };
        self.sql.split(';').any(has_one)
    }

    fn add_tag(&mut self, tag: &Piece) {
        let code = tag.text.trim_start_matches(['-', ' ']).trim_start_matches("do ");
        let is_message =
            MESSAGES.iter().any(|it| code.starts_with(it)) && !code.contains("run_query");
        let tables_before = self.tables.len();
        let (mut call, start): (Option<Call>, _) = (None, self.sql.len());
        // What a condition reads chooses between texts, and adds none.
        let is_condition = ["if", "elif"].contains(&tag.keyword());
        for (code, string) in segments(tag.text) {
            let has = |names: &[&str]| spelled_words(code).any(|it| names.contains(&it));
            self.has_this |= has(&["this"]);
            self.has_outside_value |= has(&OUTSIDE_NAMES) && !is_condition;
            self.reads_meta |= has(&["meta", "meta_get", "meta_require"]) || string == Some("meta");
            // That macro is given its column as an argument.
            self.lists_columns |=
                has(&["var", "env_var"]) && tag.text.contains("get_column_values");
            self.lists_columns |= has(&WHOLE_ROW_CALLS);
            self.runs_queries |= has(&["run_query", "statement", "execute"]) && code.contains('(');
            let (within, after) = code.split_once(')').unwrap_or((code, ""));
            let is_in_call = call.is_some();
            if is_in_call && within.contains(['~', '+']) {
                self.add_table(Table::Computed);
            }
            if let Some(ended) = call.take_if(|_| code.contains(')')) {
                // In `source('raw', name)` the table is not given.
                if ended.is_source && ended.arguments.len() < 2 {
                    self.add_table(Table::Computed);
                }
                self.tables.push(Table::Referred(ended));
            }
            let code = if is_in_call { after } else { code };
            call = call.or_else(|| self.add_code(code, tag.kind, is_in_call));
            match (&mut call, string) {
                (Some(call), Some(argument)) => call.arguments.push(argument.into()),
                (None, Some(string)) if !is_message => {
                    let value = &VALUE.to_string();
                    let sql = string.replace("{}", value).replace("%s", value);
                    self.sql.push_str(&sql.replace("\\n", "\n").replace("\\t", " "));
                    self.strings.push(string.into());
                }
                _ => {}
            }
        }
        if is_spelled_out(tag) {
            let own = self.sql.split_off(start);
            self.sql += &own.replace(VALUE, " ");
        }
        let is_relation = matches!(self.tables[tables_before..], [Table::Referred(_)]);
        if tag.keyword() == "set" && is_relation {
            self.relations.extend(spelled_words(tag.text).nth(1).map(Into::into));
        }
    }

    /// Adds the gap that some code between strings leaves. Gives the call that it opens, if any.
    fn add_code(&mut self, code: &str, kind: Kind, follows_call: bool) -> Option<Call> {
        let mut opened = None;
        for (at, _) in code.match_indices('(') {
            let name = last_word(&code[..at]);
            if !["ref", "source", "function"].contains(&name) {
                continue;
            }
            let rest = code[at + 1..].trim();
            match rest.is_empty() || rest.ends_with('=') {
                true => opened = Some(Call { is_source: name == "source", arguments: Vec::new() }),
                false => self.add_table(Table::Computed),
            }
        }
        let is_relation = |it: &str| it == "this" || self.relations.iter().any(|own| own == it);
        let has_name = spelled_words(code).next().is_some();
        let is_joined = code.contains(['~', '+']);
        // In `{{ this.schema }}.orders`, the value is only a part of the name.
        if opened.is_some() || (spelled_words(code).any(is_relation) && !code.contains('.')) {
            self.sql.extend([" ", KNOWN_TABLE, " "]);
        } else if has_name && !follows_call && (is_joined || kind == Kind::Expression) {
            self.sql.push(VALUE);
        } else if !is_joined && !code.trim_matches(['-', ' ']).is_empty() {
            self.sql.push(' ');
        }
        opened
    }

    fn add_table(&mut self, table: Table) {
        if !self.tables.contains(&table) {
            self.tables.push(table);
        }
    }

    fn add_spelled_tables(&mut self) {
        let sql = self.sql.replace(['"', '`', '\\'], "");
        let is_in_name = |it: char| it.is_alphanumeric() || "_.$-\u{1}\u{2}".contains(it);
        let names: Vec<&str> =
            sql.split(|it| !is_in_name(it)).filter(|it| !it.is_empty()).collect();
        let ctes =
            names.windows(3).filter(|it| is_among(it[1], &["as"]) && is_among(it[2], &["select"]));
        let own: Vec<&str> = ctes.map(|it| it[0]).chain([KNOWN_TABLE]).collect();
        for (before, written) in [""].iter().chain(&names).zip(&names) {
            let mut parts = written.rsplit('.');
            let (name, schema) = (parts.next().unwrap_or_default(), parts.next());
            let is_read = is_among(before, &READING_WORDS);
            let follows_keyword = is_read
                || is_among(before, &OTHER_TABLE_WORDS)
                || schema.is_some_and(|it| it.contains(VALUE) && parts.next().is_some());
            if name.contains(VALUE) {
                if is_read {
                    self.add_table(Table::Computed);
                }
            } else if schema.is_some() || (follows_keyword && !is_among(name, &own)) {
                let (schema, name) = (schema.map(Into::into), name.into());
                self.tables.push(Table::Spelled { schema, name, follows_keyword });
            }
        }
    }
}

/// A call of one of dbt's own macros on strings alone names no column beyond those strings.
fn is_spelled_out(tag: &Piece) -> bool {
    let has_no_variable = |code: &str| {
        let ends = code.split_inclusive([',', ')', '~', '+', '|', '[']);
        ends.map(|it| it.rsplit(['(', '=']).next().unwrap_or_default())
            .all(|it| !it.contains(char::is_alphabetic))
    };
    tag.kind == Kind::Expression
        && tag.text.trim_start_matches(['-', ' ']).starts_with("dbt.")
        && segments(tag.text).all(|(code, _)| {
            has_no_variable(code) && !spelled_words(code).any(|it| OUTSIDE_NAMES.contains(&it))
        })
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tables(template: &str) -> String {
        let shown = |table: &Table| match table {
            Table::Referred(call) => Some(format!("ref:{}", call.arguments.join("."))),
            Table::Spelled { name, follows_keyword, .. } => follows_keyword.then(|| name.clone()),
            Table::Computed => Some("?".into()),
        };
        ApproximateSql::new(template).tables.iter().filter_map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_table_is_found_however_the_sql_is_put_together() {
        for (template, expected) in [
            ("select a from {{ source('raw', 't') }} join s.u", "ref:raw.t u"),
            ("{% do run_query('select a from ' ~ ref('t') ~ ' join u') %}", "ref:t u"),
            ("{% do run_query('delete from ' ~ target.schema ~ '.t') %}", "t"),
            ("update {{ this.schema }}.\"t\" set a = 1", "t"),
            ("{% set r = ref('t') %}select a from {{ r }}", "ref:t"),
            ("with t as (select 1) select * from t, {{ this }}", ""),
            ("select a from {{ table }}", "?"),
            ("{% set r = ref(name) %}", "?"),
            ("{{ source('raw', name) }}", "? ref:raw"),
            ("{% do run_query('select a from {}'.format(t)) %}", "?"),
            ("{{ ref('é", ""),
        ] {
            assert_eq!(tables(template), expected, "{template}");
        }
    }

    #[test]
    fn only_a_star_that_lists_columns_takes_whole_rows() {
        let takes = |sql| ApproximateSql::new(sql).takes_whole_rows();
        assert!(takes("SELECT\n * from t") && takes("select t.* from t") && takes("copy t to 'f'"));
        assert!(!takes("select count(*), a * b from t"));
        assert!(takes("select top 5 * from t") && takes("select hash(*) from t"));
        assert!(takes("create table b as table t") && takes("insert into b table {{ this }}"));
        assert!(takes("create table b as from t") && !takes("delete from t"));
        assert!(!takes("alter table s.t add a int; create table {{ this }} (a int)"));
    }

    #[test]
    fn an_outside_value_may_be_any_column_only_where_a_column_could_stand() {
        for (template, expected) in [
            ("select t.{{ var('c') }} from t", true),
            ("{% set c = env_var('C') %}create index on t (a, \"{{ c }}\")", true),
            ("{% do run_query('select {} from t'.format(var('c'))) %}", true),
            ("{% for c in ['a'] %}analyze t ({{ c }}){% endfor %}", false),
            ("delete from t where a < {{ var('n') }} and b = f('{{ var('s') }}')", false),
            ("select max({{ dbt.dateadd('day', -1, 'a') }}) from {{ var('t') }}", false),
            ("{% set c = var('c') %}select {{ dbt.date_trunc('day', c) }} from t", true),
            ("select {{ dbt.date_trunc('day', var('c')) }} from t", true),
            ("{% if var('on') %}select {{ helper() }} from t{% endif %}", false),
            ("grant select on t to a, {{ var('role') }}", false),
        ] {
            assert_eq!(ApproximateSql::new(template).takes_whole_rows(), expected, "{template}");
        }
    }
}
