//! Statements that have the lineage of one or more plainer ones.

use sqlparser::tokenizer::Token;

use super::create::{MODIFIERS, formula};
use super::rewrite::stream::fill;
use super::statement::count_words;
use super::token::{Tok, TokenExt, TokensExt, token_at};
use crate::capabilities::{Capabilities, Files, LocalFunctions};

pub(super) fn desugar(statement: Vec<Tok>, dialect: &Capabilities) -> Vec<Vec<Tok>> {
    let own = (dialect.statements.plainer)(&statement).unwrap_or_else(|| vec![statement]);
    own.into_iter().flat_map(|it| in_any_dialect(it, dialect)).collect()
}

fn in_any_dialect(statement: Vec<Tok>, dialect: &Capabilities) -> Vec<Vec<Tok>> {
    let tokens = &statement[..];
    let plainer = match tokens.at(0).word().map(str::to_ascii_uppercase).as_deref() {
        Some("INSERT" | "UPDATE" | "DELETE") if let Some(both) = returning_into(tokens) => {
            Some(both)
        }
        Some("INSERT") => insert_all(tokens).or_else(|| insert_replacing(tokens)),
        Some("WITH") if dialect.statements.local_functions == LocalFunctions::Inline => {
            inline_functions(tokens)
        }
        Some("COPY") => copy(tokens, dialect).map(|one| vec![one]),
        Some("ALTER") if let Some(both_ways) = swap(tokens) => Some(both_ways),
        Some("ALTER") if let Some(all) = computed_columns(tokens, dialect) => Some(all),
        Some("CREATE") if let Some(both) = refreshed_by_hand(tokens) => Some(both),
        Some("CREATE" | "ALTER" | "CACHE" | "MERGE") => other(tokens).map(|one| vec![one]),
        _ => None,
    };
    plainer.unwrap_or_else(|| vec![statement])
}

/// The dotted name at `start`.
fn name_at(tokens: &[Tok], start: usize) -> Vec<Tok> {
    tokens.get(start..tokens.after_path(start)).unwrap_or_default().to_vec()
}

/// An INSERT between the tables whose names start at these positions.
fn copy_rows(tokens: &[Tok], to: usize, from: usize) -> Vec<Tok> {
    let names = [name_at(tokens, to), name_at(tokens, from)];
    fill("INSERT INTO $ BY NAME SELECT * FROM $", names, tokens.bytes().start)
}

/// PL/pgSQL's `… RETURNING id INTO v` takes the value from the table that it has written.
fn returning_into(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let clause = tokens.scan(0, |at| tokens[at].is_keyword("RETURNING"));
    let into = tokens.scan(clause, |at| tokens[at].is_keyword("INTO"));
    tokens.get(into)?;
    let start = 1 + count_words(tokens.rest(1), "INTO FROM ONLY");
    let is_end = |at: usize| {
        tokens[at] == Token::LParen
            || tokens[at].is("SET USING WHERE VALUES SELECT WITH DEFAULT RETURNING")
    };
    let parts = [&tokens[clause + 1..], tokens.get(start..tokens.scan(start, is_end))?];
    let query = fill("SELECT $ FROM $", parts.map(Vec::from), tokens.bytes().start);
    Some(vec![tokens[..clause].to_vec(), query])
}

/// A generated column that ALTER TABLE adds is filled as an UPDATE would fill it.
fn computed_columns(tokens: &[Tok], dialect: &Capabilities) -> Option<Vec<Vec<Tok>>> {
    let start = 2 + count_words(tokens.rest(2), "IF EXISTS ONLY");
    let changes = tokens.rest(tokens.after_path(start));
    let changes = changes.rest(changes.scan(0, |at| changes[at].is("ADD")));
    let update = |change: &[Tok]| {
        let column = change.rest(count_words(change, "ADD COLUMN IF NOT EXISTS"));
        let value =
            formula(column, dialect).filter(|_| !column[0].is("CONSTRAINT PROJECTION INDEX"))?;
        let parts = [name_at(tokens, start), column[..1].to_vec(), value.to_vec()];
        Some(fill("UPDATE $ SET $ = $", parts, tokens.bytes().start))
    };
    let added = changes.split_list().into_iter().filter(|it| !it.at(0).is("ALTER MODIFY DROP"));
    let updates = Vec::from_iter(added.filter_map(update));
    (tokens.at(1).is("TABLE") && !updates.is_empty())
        .then(|| [vec![tokens.to_vec()], updates].concat())
}

fn other(tokens: &[Tok]) -> Option<Vec<Tok>> {
    let here = tokens.bytes().start;
    let kind = 1 + count_words(tokens.rest(1), "OR REPLACE ALTER LAZY");
    let name = kind + 1 + count_words(tokens.rest(kind + 1), "IF NOT EXISTS");
    let after = |word: &str| tokens.scan(name, |at| tokens[at].is(word)) + 1;
    let is = |verb: &str, kinds: &[&str]| {
        tokens[0].is(verb) && tokens.rest(kind).starts_with_words(kinds)
    };
    let end = tokens.after_path(name);
    if is("CREATE", &["STREAM"]) && tokens.at(after("ON")).is("TABLE VIEW") {
        let names = [name_at(tokens, name), name_at(tokens, after("ON") + 1)];
        Some(fill("CREATE VIEW $ AS SELECT * FROM $", names, here))
    } else if is("CACHE", &["TABLE"]) && tokens.iter().any(|token| token.is_keyword("SELECT")) {
        Some(fill("CREATE TEMP VIEW $", [tokens.rest(name).to_vec()], here))
    } else if is("ALTER", &["TABLE"]) && tokens.rest(end).starts_with_words(&["APPEND", "FROM"]) {
        Some(copy_rows(tokens, name, end + 2))
    } else if is("CREATE", &["SYNONYM"]) && tokens.at(end).is("FOR") {
        let names = [name_at(tokens, name), name_at(tokens, end + 1)];
        Some(fill("CREATE VIEW $ AS SELECT * FROM $", names, here))
    } else if is("ALTER", &["TABLE"]) && tokens.at(end).is("SWITCH") {
        Some(copy_rows(tokens, after("TO"), name))
    } else if is("MERGE", &["WITH", "SCHEMA", "EVOLUTION"]) {
        Some(fill("MERGE $", [tokens.rest(4).to_vec()], here))
    } else {
        None
    }
}

/// An export is a query, and a load from a query is a write. Where files are read as tables,
/// writing one makes a table.
fn copy(tokens: &[Tok], dialect: &Capabilities) -> Option<Vec<Tok>> {
    let here = tokens.bytes().start;
    let direction = tokens.scan(1, |at| tokens[at].is_keyword("FROM TO"));
    let (into, has_into) = (tokens.at(2), tokens.at(1).is("INTO"));
    let source = if has_into { tokens.rest(direction + 1) } else { tokens.get(1..direction)? };
    let is_stage = |token: &Tok| token.ident().is_none_or(|name| name.value.starts_with('@'));
    let query = match (source.at(0), source.after_path(0)) {
        (first, _) if *first == Token::LParen => source.inside(0).to_vec(),
        (first, _) if is_stage(first) || !(has_into || tokens.at(direction).is("TO")) => {
            return None;
        }
        (_, end) if *source.at(end) == Token::LParen && !has_into => {
            fill("SELECT $ FROM $", [source.inside(end).to_vec(), name_at(source, 0)], here)
        }
        _ => fill("SELECT * FROM $", [name_at(source, 0)], here),
    };
    Some(match &tokens.at(direction + 1).token {
        _ if has_into && !is_stage(into) => {
            fill("INSERT INTO $ $", [tokens.get(2..direction)?.to_vec(), query], here)
        }
        Token::SingleQuotedString(file) if dialect.statements.files == Files::AsTables => {
            let name = token_at(Token::make_word(file, Some('"')), tokens[direction + 1].bytes());
            fill("CREATE TABLE $ AS $", [vec![name], query], here)
        }
        _ => query,
    })
}

/// `CREATE DYNAMIC TABLE t (…) REFRESH USING (INSERT INTO SELF …)`
fn refreshed_by_hand(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let kind = 1 + count_words(tokens.rest(1), MODIFIERS);
    tokens[kind - 1].is("DYNAMIC").then_some(())?;
    let clause = tokens.scan(kind, |at| tokens.rest(at).starts_with_words(&["REFRESH", "USING"]));
    let name = name_at(tokens, kind + 1 + count_words(tokens.rest(kind + 1), "IF NOT EXISTS"));
    let write = tokens
        .inside(clause + 2)
        .iter()
        .flat_map(|it| if it.is("SELF") { name.clone() } else { vec![it.clone()] });
    (clause < tokens.len()).then(|| vec![tokens[..clause].to_vec(), write.collect()])
}

/// After `ALTER TABLE a SWAP WITH b`, each may hold the other's data.
fn swap(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let start = 2 + count_words(tokens.rest(2), "IF EXISTS");
    let end = tokens.after_path(start);

    (!tokens.at(1).is("DATABASE SCHEMA") && tokens.rest(end).starts_with_words(&["SWAP", "WITH"]))
        .then(|| vec![copy_rows(tokens, start, end + 2), copy_rows(tokens, end + 2, start)])
}

/// `WITH FUNCTION f(x) RETURNS t RETURN x SELECT …`
fn inline_functions(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    if !tokens.at(1).is("FUNCTION") || *tokens.at(3) != Token::LParen {
        return None;
    }
    let is_query =
        |at: usize| tokens[at].is_keyword("SELECT WITH VALUES") && !tokens.at(at + 1).is("TIME");
    let query = tokens.scan(1, is_query);
    let create =
        |function: &[Tok]| fill("CREATE TEMP $", [function.to_vec()], tokens.bytes().start);
    let functions = tokens[1..query].split_list().into_iter().map(create);
    Some(functions.chain([tokens[query..].to_vec()]).collect())
}

/// Databricks's `INSERT INTO t REPLACE WHERE … SELECT …`, or `REPLACE USING (k)`.
fn insert_replacing(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let start = 1 + count_words(tokens.rest(1), "INTO TABLE");
    let (end, here) = (tokens.after_path(start), tokens.bytes().start);
    if !tokens.rest(end).starts_with_words(&["REPLACE", "WHERE USING"]) {
        return None;
    }
    let query = tokens.scan(end, |at| {
        let opens = tokens[at] == Token::LParen
            && tokens.after_group(at) == tokens.len()
            && !tokens[at - 1].is("IN");
        tokens.at(at + usize::from(opens)).is_keyword("SELECT WITH VALUES")
    });
    let keys = || tokens.inside(end + 2).to_vec();
    let condition = match tokens[end + 1].is("USING") {
        true => fill(
            "WHERE ( $ ) IN ( SELECT $ FROM ( $ ) )",
            [keys(), keys(), tokens[query..].to_vec()],
            here,
        ),
        false => tokens[end + 1..query].to_vec(),
    };
    Some(vec![
        fill("DELETE FROM $ $", [name_at(tokens, start), condition], here),
        fill("INSERT INTO $ $", [name_at(tokens, start), tokens[query..].to_vec()], here),
    ])
}

/// Snowflake's INSERT ALL and INSERT FIRST, as one INSERT for each table.
fn insert_all(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let mode = 1 + usize::from(tokens.at(1).is("OVERWRITE"));
    if !tokens.rest(mode).starts_with_words(&["ALL FIRST", "INTO WHEN"]) {
        return None;
    }
    let here = tokens.bytes().start;
    let query = tokens.scan(mode, |at| tokens[at].is_keyword("SELECT WITH"));
    let (mut inserts, mut position) = (Vec::new(), mode + 1);
    let mut conditions = fill("TRUE", [], here);
    while position < query {
        let in_condition = tokens[position].is("WHEN");
        let ends = if in_condition { "INTO" } else { "INTO WHEN ELSE" };
        let end = tokens.scan(position + 1, |at| at == query || tokens[at].is_keyword(ends));
        let clause = &tokens[position..end];
        if in_condition {
            // Under FIRST and ELSE, a row goes here only if no earlier condition took it.
            let condition = clause[1..clause.len().max(2) - 1].to_vec();
            let is_independent =
                tokens[mode].is("ALL") && !tokens[..query].iter().any(|t| t.is("ELSE"));
            conditions = match is_independent {
                true => condition,
                false => fill("$ AND ( $ )", [conditions, condition], here),
            };
        } else if clause[0].is("INTO") {
            let values = clause.scan(0, |at| clause[at].is_keyword("VALUES"));
            let items = match clause.at(values + 1).token {
                Token::LParen => clause.inside(values + 1).to_vec(),
                _ => fill("*", [], here),
            };
            let parts =
                [clause[..values].to_vec(), items, tokens[query..].to_vec(), conditions.clone()];
            inserts.push(fill("INSERT $ SELECT $ FROM ( $ ) WHERE $", parts, here));
        }
        position = end;
    }
    (!inserts.is_empty()).then_some(inserts)
}
