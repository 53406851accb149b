//! ClickHouse's own statements, and the aliases that it allows inside any expression.

use lineage_core::Span;
use sqlparser::tokenizer::Token;

use super::clickhouse_syntax::starts_clause;
use super::prelude::*;
use crate::syntax::{count_words, descend};

/// A materialized view with a target is two statements: one that shows the target, and one that
/// starts with TO and fills it.
pub(super) fn divided(tokens: Vec<Tok>, _: &str, _: Span) -> Vec<Tok> {
    let has_target = |it: &[Tok]| it.starts_with_words(&["CREATE", "MATERIALIZED", "VIEW"]);
    if !tokens.windows(3).any(has_target) {
        return tokens;
    }
    let divide = |own: &[Tok]| {
        let to = own.scan(0, |at| own[at].is("TO AS"));
        let has_query = own.scan(to, |at| own[at].is("AS")) < own.len();
        match has_target(own) && own.at(to).is("TO") && has_query {
            true => fill(
                "$ ; $",
                [own[..own.after_path(to + 1)].to_vec(), own[to..].to_vec()],
                own[to].bytes().start,
            ),
            false => own.to_vec(),
        }
    };
    tokens.split_inclusive(|it| *it == Token::SemiColon).flat_map(divide).collect()
}

pub(super) fn plainer(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let (mut tokens, here) = (tokens.to_vec(), tokens.bytes().start);
    let cluster = tokens.scan(0, |at| {
        tokens.rest(at).starts_with_words(&["ON", "CLUSTER"]) || tokens[at].is_keyword("SELECT")
    });
    if tokens.at(cluster).is("ON") {
        tokens.drain(cluster..tokens.len().min(cluster + 3));
    }
    let ends_query = |at: usize| {
        tokens.rest(at).starts_with_words(&["INTO", "OUTFILE"])
            || (tokens[at].is("COMMENT")
                && tokens.at(at + 1).is_string()
                && at + 2 == tokens.len()
                && tokens[0].is("CREATE"))
    };
    tokens.truncate((0..tokens.len()).find(|&at| ends_query(at)).unwrap_or(usize::MAX));
    // Brackets that are too deep are refused when they are parsed.
    let is_shallow = tokens
        .iter()
        .scan(0, |depth, it| {
            *depth += it.nesting();
            Some(*depth)
        })
        .all(|it| it < DEEPEST);
    let tokens =
        if is_shallow { with_plain_expressions(&tokens, &mut Vec::new(), true) } else { tokens };
    let kind = 1 + count_words(tokens.rest(1), "OR REPLACE TEMPORARY MATERIALIZED LIVE WINDOW");
    let start = kind + 1 + count_words(tokens.rest(kind + 1), "IF NOT EXISTS");
    let (end, find) = (tokens.after_path(start), |words: &str| {
        tokens.scan(start.min(2), |at| tokens[at].is(words))
    });
    let name = tokens.get(start..end).unwrap_or_default().to_vec();
    let path = |at: usize| tokens.get(at..tokens.after_path(at)).unwrap_or_default().to_vec();
    Some(
        match (
            tokens.first()?.word().unwrap_or_default().to_ascii_uppercase().as_str(),
            tokens.at(kind),
        ) {
            ("REPLACE" | "ATTACH", kind) if kind.is("TABLE VIEW") && end < tokens.len() => {
                return plainer(&fill("CREATE $", [tokens[1..].to_vec()], here));
            }
            // Its rows go to another table, by their columns' names.
            ("CREATE", kind) if kind.is("VIEW") && find("TO") < find("AS") => {
                let query = tokens.rest(tokens.scan(start, |at| tokens[at].is("AS")) + 1).to_vec();
                vec![match query.is_empty() {
                    true => {
                        fill("CREATE VIEW $ AS SELECT * FROM $", [name, path(find("TO") + 1)], here)
                    }
                    false => fill("INSERT INTO $ BY NAME $", [path(find("TO") + 1), query], here),
                }]
            }
            ("TO", _) => {
                let query = tokens.rest(find("AS") + 1).to_vec();
                vec![fill("INSERT INTO $ BY NAME $", [path(1), query], here)]
            }
            ("CREATE", kind) if kind.is("TABLE") && tokens.at(find("ENGINE") + 2).is("Merge") => {
                let tables = tokens.inside(find("ENGINE") + 3).to_vec();
                vec![fill("CREATE VIEW $ AS SELECT * FROM merge ( $ )", [name, tables], here)]
            }
            ("CREATE", kind)
                if kind.is("TABLE DICTIONARY")
                    && let Some(table) = stands_for(&tokens[end..]) =>
            {
                let columns = tokens
                    .inside(end)
                    .split_list()
                    .into_iter()
                    .filter(|_| kind.is("DICTIONARY"))
                    .filter(|it| !it.iter().any(|it| it.is("EXPRESSION")));
                let items = joined(columns.map(|it| vec![it.at(0).clone()]));
                let items = if items.is_empty() { fill("*", [], here) } else { items };
                vec![fill("CREATE VIEW $ AS SELECT $ FROM $", [name, items, table], here)]
            }
            ("CREATE", kind)
                if kind.is("DICTIONARY") && !tokens.iter().any(|it| it.is("QUERY")) =>
            {
                vec![fill("CREATE TABLE $ ( $ )", [name, tokens.inside(end).to_vec()], here)]
            }
            ("CREATE", kind) if kind.is("DICTIONARY") => {
                vec![fill("CREATE TABLE $ AS #Foreign", [name], here)]
            }
            ("CREATE", kind)
                if kind.is("TABLE")
                    && tokens.at(end).is("AS")
                    && !tokens.at(end + 1).is_keyword("SELECT WITH")
                    && tokens.at(end + 1).ident().is_some() =>
            {
                match *tokens.at(tokens.after_path(end + 1)) == Token::LParen {
                    true => vec![fill(
                        "CREATE VIEW $ AS SELECT * FROM $",
                        [name, tokens[end + 1..].to_vec()],
                        here,
                    )],
                    false => vec![fill(
                        "CREATE TABLE $ LIKE $",
                        [name, tokens[end + 1..].to_vec()],
                        here,
                    )],
                }
            }
            ("CREATE", kind) if kind.is("FUNCTION") => {
                let arrow = tokens.scan(end, |at| tokens[at] == Token::Arrow);
                let parameters = tokens
                    .get(end + 1..arrow)?
                    .iter()
                    .filter(|it| it.nesting() == 0)
                    .cloned()
                    .collect();
                vec![fill(
                    "CREATE FUNCTION $ ( $ ) AS $",
                    [name, parameters, tokens.rest(arrow + 1).to_vec()],
                    here,
                )]
            }
            ("ALTER", _) if tokens.at(end).is("UPDATE") => {
                vec![fill("UPDATE $ SET $", [name, tokens[end + 1..].to_vec()], here)]
            }
            ("ALTER", _) if tokens.at(end).is("DELETE") => {
                vec![fill("DELETE FROM $ $", [name, tokens[end + 1..].to_vec()], here)]
            }
            ("ALTER", _) if tokens.rest(end).starts_with_words(&["MODIFY", "QUERY"]) => {
                vec![fill("INSERT INTO $ BY NAME $", [name, tokens.rest(end + 2).to_vec()], here)]
            }
            ("ALTER", _)
                if tokens.rest(end).starts_with_words(&["ATTACH REPLACE", "PARTITION"])
                    && find("FROM") < tokens.len() =>
            {
                vec![fill("INSERT INTO $ SELECT * FROM $", [name, path(find("FROM") + 1)], here)]
            }
            ("ALTER", _) if tokens.at(end).is("MOVE") && tokens.at(find("TO") + 1).is("TABLE") => {
                vec![fill("INSERT INTO $ SELECT * FROM $", [path(find("TO") + 2), name], here)]
            }
            ("EXCHANGE", _) => [[name.clone(), path(end + 1)], [path(end + 1), name]]
                .map(|it| fill("INSERT INTO $ BY NAME SELECT * FROM $", it, here))
                .into(),
            ("RENAME", kind) if kind.is("TABLE") => {
                let renamed = |it: &[Tok]| {
                    fill(
                        "ALTER TABLE $ RENAME $",
                        [it[..it.after_path(0)].to_vec(), it.rest(it.after_path(0)).to_vec()],
                        here,
                    )
                };
                tokens.rest(2).split_list().into_iter().map(renamed).collect()
            }
            // What follows FORMAT is data.
            ("INSERT", _)
                if let format =
                    tokens.scan(0, |at| tokens[at].is("FORMAT INFILE SELECT VALUES"))
                    && tokens.at(format).is("FORMAT INFILE") =>
            {
                vec![fill("TRUNCATE $", [path(2 + count_words(tokens.rest(2), "TABLE"))], here)]
            }
            _ => vec![tokens],
        },
    )
}

const DEEPEST: i32 = 256;

/// The table behind a Distributed or Buffer table, or behind a dictionary.
fn stands_for(tokens: &[Tok]) -> Option<Vec<Tok>> {
    let name = |it: &Tok| {
        Some(
            it.string()
                .map_or(it.clone(), |text| token_at(Token::make_word(text, Some('`')), it.bytes())),
        )
        .filter(|it| it.ident().is_some())
    };
    let at = tokens.scan(0, |at| {
        tokens[at].is("Distributed Buffer SOURCE") && *tokens.at(at + 1) == Token::LParen
    });
    let inside = tokens.inside(at + 1);
    let [database, table] = match tokens.get(at)?.is("SOURCE") {
        true if inside.at(0).is("CLICKHOUSE") => ["DB", "TABLE"]
            .map(|word| name(inside.at(inside.iter().position(|it| it.is(word))? + 1))),
        true => return None,
        false => [0, 1].map(|it| {
            if let [only] =
                inside.split_list().get(it + usize::from(tokens[at].is("Distributed")))?
            {
                name(only)
            } else {
                None
            }
        }),
    };
    Some(match database.filter(|it| it.ident().is_some_and(|it| it.value != "default")) {
        Some(database) => fill("$ . $", [vec![database], vec![table?]], tokens.bytes().start),
        None => vec![table?],
    })
}

/// Writes each `a ? b : c` as a call, and each `e AS n` inside an expression as `n`. The
/// definitions go to `named`, from which the SELECT around them takes them as hidden items.
fn with_plain_expressions(tokens: &[Tok], named: &mut Vec<Tok>, is_statement: bool) -> Vec<Tok> {
    let is_query = is_statement || tokens.at(0).is_keyword("SELECT WITH FROM");
    let mut own = Vec::new();
    let named = if is_query { &mut own } else { named };
    // `start` is where the expression in hand starts in `done`, and `list` the select list.
    let (mut done, mut start, mut list, mut at) = (Vec::<Tok>::new(), 0, None, 0);
    let (mut names_inside, mut has_query) = (!is_query, !is_statement);
    while let Some(token) = tokens.get(at) {
        let (here, previous) = (token.bytes().start, tokens[..at].back(1));
        at += 1;
        if token.nesting() > 0 {
            let (inside, end) = (tokens.inside(at - 1), tokens.after_group(at - 1));
            // The last AS of a cast, and each in REPLACE, is no alias.
            let kept = match inside.iter().rposition(|it| it.is_keyword("AS")) {
                _ if previous.is("REPLACE")
                    || (previous.is("FROM JOIN")
                        && !inside.at(0).is_keyword("SELECT WITH FROM")
                        && *inside.at(0) != Token::LParen)
                    || (!has_query && !inside.iter().any(|it| it.is_keyword("SELECT"))) =>
                {
                    0
                }
                Some(_) if previous.is("CAST") => {
                    let mut last = inside.len();
                    inside.scan(0, |at| {
                        last = if inside[at].is_keyword("AS") {
                            at
                        } else if inside[at] == Token::Comma {
                            inside.len()
                        } else {
                            last
                        };
                        false
                    });
                    last
                }
                _ => inside.len(),
            };
            done.push(token.clone());
            done.extend(descend(|| with_plain_expressions(&inside[..kept], named, false)));
            done.extend_from_slice(tokens.get(at + kept..end).unwrap_or_default());
            at = end;
        } else if matches!(&token.token, Token::Placeholder(it) if it == "?")
            || *token == Token::Question
        {
            let end = tokens.scan(at, |at| {
                tokens[at] == Token::Comma
                    || tokens[at].is_keyword("AS")
                    || starts_clause(tokens, at)
            });
            let mut depth = 0;
            let colon = tokens.scan(at, |it| {
                depth += i32::from(tokens[it].token == token.token)
                    - i32::from(tokens[it] == Token::Colon);
                it == end || depth < 0
            });
            let [yes, no] = [at..colon, end.min(colon + 1)..end]
                .map(|it| descend(|| with_plain_expressions(&tokens[it], named, false)));
            let condition = done.split_off(start);
            done.extend(fill("if ( $ , $ , $ )", [condition, yes, no], here));
            at = end;
        } else if token.is_keyword("AS")
            && names_inside
            && tokens.at(at).ident().is_some()
            && *tokens.at(at + 1) != Token::LParen
            && start < done.len()
        {
            let name = vec![tokens[at].clone()];
            named.extend(fill("#Named ( $ ) AS $ ,", [done.split_off(start), name.clone()], here));
            done.extend(name);
            at += 1;
        } else {
            done.push(token.clone());
            let is_clause = is_query && starts_clause(tokens, at - 1);
            if is_clause {
                names_inside = token.is_keyword("WHERE PREWHERE GROUP HAVING ORDER QUALIFY");
                if token.is_keyword("UNION INTERSECT EXCEPT")
                    && *previous != Token::Mul
                    && let Some(list) = list.take()
                {
                    done.splice(list..list, std::mem::take(named));
                }
            }
            has_query |= token.is_keyword("SELECT WITH");
            if is_query
                && (token.is_keyword("SELECT")
                    || (token.is_keyword("DISTINCT")
                        && previous.is_keyword("SELECT")
                        && !tokens.at(at).is("ON")))
            {
                list = Some(done.len());
            }
            if is_clause
                || matches!(token.token, Token::Comma | Token::Arrow)
                || token.is_keyword("BY WITH DISTINCT")
            {
                start = done.len();
            }
        }
    }
    if let Some(list) = list {
        done.splice(list..list, std::mem::take(named));
    }
    done
}
