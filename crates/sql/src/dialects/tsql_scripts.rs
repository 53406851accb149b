//! Divides T-SQL, which needs no semicolons, into statements, and spells those as other dialects do.

use lineage_core::Span;
use sqlparser::tokenizer::Token;

use super::prelude::*;
use crate::syntax::{count_words, starts_ctes};

/// These start a statement wherever they are.
const ALWAYS_START: &str = "CREATE DECLARE PRINT WHILE BEGIN RETURN TRUNCATE USE RAISERROR COMMIT SAVE OPEN CLOSE \
    DEALLOCATE DENY REVOKE BREAK CONTINUE GOTO WAITFOR DBCC BACKUP RESTORE CHECKPOINT RECONFIGURE KILL REVERT";
const PRIVILEGES: &str = "GRANT DENY REVOKE";

/// A BEGIN that waits for its END, or an IF or a WHILE that waits for its one statement.
#[derive(PartialEq, Eq)]
enum Waiting {
    Block,
    Condition,
}

/// Ends each statement with a semicolon, and each IF and WHILE with an END. An IF that a semicolon
/// follows is a piece that a project has kept, and its END is written out.
pub(super) fn divided(mut tokens: Vec<Tok>, sql: &str, _: Span) -> Vec<Tok> {
    for token in &mut tokens {
        if let Token::NationalStringLiteral(text) = &mut token.token {
            token.token = Token::SingleQuotedString(std::mem::take(text));
        } else if token.is("EXECUTE") {
            token.token = Token::make_keyword("EXEC");
        }
    }
    let mut command_end = 0;
    // SQLCMD's commands, such as `:r` and `:setvar`, each take a line.
    tokens.retain(|it| {
        let (before, rest) = sql.split_at_checked(it.bytes().start as usize).unwrap_or_default();
        if rest.starts_with(':')
            && !rest.starts_with("::")
            && before.rsplit('\n').next().is_some_and(|it| it.trim().is_empty())
        {
            command_end = before.len() + rest.find('\n').unwrap_or(rest.len());
        }
        before.len() >= command_end
    });
    // A driver sends `{call p(?)}`, and a batch may start with a bare procedure.
    if *tokens.at(0) == Token::LBrace && tokens.at(1).is("CALL") {
        tokens = tokens.inside(0).to_vec();
    } else if tokens.len() > 1 && tokens.after_path(0) == tokens.len() {
        tokens = fill("EXEC $", [tokens.clone()], tokens.bytes().start);
    }
    let (mut done, mut waiting, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        let (rest, here) = (tokens.rest(at), token.bytes().start);
        let is_part = rest.at(1).is("TRY CATCH");
        match token.word().unwrap_or_default().to_ascii_uppercase().as_str() {
            _ if *token == Token::SemiColon => {
                at += 1;
                continue;
            }
            // A driver sends the types of a statement's parameters before it.
            _ if *token == Token::LParen && is_variable(rest.at(1)) => {
                at += rest.after_group(0);
                continue;
            }
            _ if is_go(&tokens, at, sql) => {
                waiting.clear();
                done.extend(fill("#Go ;", [], here));
                at += 1 + usize::from(matches!(rest.at(1).token, Token::Number(..)));
                continue;
            }
            _ if token.word().is_some() && *rest.at(1) == Token::Colon => {
                at += 2;
                continue;
            }
            "BEGIN" if !rest.at(1).is("TRAN TRANSACTION DISTRIBUTED DIALOG CONVERSATION") => {
                waiting.push(Waiting::Block);
                at += if rest.at(1).is("ATOMIC") {
                    rest.after_group(3)
                } else {
                    1 + usize::from(is_part)
                };
                continue;
            }
            "END" if !rest.at(1).is("CONVERSATION") => {
                if waiting.pop().is_none() {
                    done.extend(fill("$ ;", [vec![token.clone()]], here));
                }
                at += 1 + usize::from(is_part);
                if rest.at(1).is("TRY") {
                    continue;
                }
            }
            word => {
                let length = statement_length(rest, sql);
                let mut own = Vec::from_iter(
                    rest[..length].iter().filter(|it| **it != Token::SemiColon).cloned(),
                );
                if own.at(0).is("EXEC") && *own.at(2) == Token::Eq {
                    own.drain(1..3);
                }
                done.extend(fill("$ ;", [own], rest[length - 1].bytes().end));
                at += length;
                if matches!(word, "IF" | "WHILE") && *rest.at(length) != Token::SemiColon {
                    waiting.push(Waiting::Condition);
                    continue;
                }
            }
        }
        at += tokens.rest(at).iter().take_while(|it| **it == Token::SemiColon).count();
        while waiting.last() == Some(&Waiting::Condition) {
            if tokens.at(at).is("ELSE") {
                at += 1;
                break;
            }
            waiting.pop();
            done.extend(fill("END ;", [], done.back(1).bytes().end));
        }
    }
    done
}

fn is_go(tokens: &[Tok], at: usize, sql: &str) -> bool {
    let line = || {
        sql.get(..tokens[at].bytes().start as usize).unwrap_or_default().rsplit(['\n', ';']).next()
    };
    tokens[at].is("GO")
        && line().is_some_and(|it| it.trim().is_empty())
        && !matches!(tokens.at(at + 1).token, Token::Comma | Token::Period | Token::Eq)
}

fn statement_length(tokens: &[Tok], sql: &str) -> usize {
    let kind = tokens.at(1 + count_words(tokens.rest(1), "OR ALTER MATERIALIZED"));
    let defines = |kinds| tokens[0].is("CREATE ALTER") && kind.is(kinds);
    if defines("PROCEDURE PROC FUNCTION TRIGGER") {
        let is_body = |at: usize| {
            tokens[at].is("AS")
                && !tokens[at - 1].is("EXECUTE EXEC")
                && !tokens[at - 1].word().is_some_and(|it| it.starts_with('@'))
        };
        let body = tokens
            .scan(1, |at| is_body(at) || tokens[at].is("BEGIN RETURN") || is_go(tokens, at, sql));
        if defines("PROCEDURE PROC") && !tokens.at(body + 1).is("EXTERNAL") {
            return tokens.len().min(body + 1);
        }
        // The body stays whole.
        let mut depth = 0;
        let is_last = |at: &usize| {
            let token = &tokens[*at];
            depth += i32::from(
                token.is("CASE")
                    || (token.is("BEGIN") && !tokens.at(at + 1).is("TRAN TRANSACTION")),
            ) - i32::from(token.is("END"));
            *at + 1 == tokens.len()
                || is_go(tokens, at + 1, sql)
                || (depth == 0 && !defines("TRIGGER") && tokens[at + 1] == Token::SemiColon)
        };
        return (body.min(tokens.len() - 1)..tokens.len())
            .find(is_last)
            .map_or(tokens.len(), |it| it + 1);
    }
    // The verb changes after a list of CTEs, and `has_source` once an INSERT has its rows or an UPDATE its SET.
    let (mut verb, mut has_source, mut cases) = (&tokens[0], false, 0);
    let mut starts = |at: usize| {
        let (token, previous, next) = (&tokens[at], &tokens[at - 1], tokens.at(at + 1));
        let Some(word) =
            token.word().filter(|_| *previous != Token::Period && *next != Token::Period)
        else {
            return *token == Token::SemiColon;
        };
        let awaits_rows = verb.is("INSERT") && !has_source;
        match word.to_ascii_uppercase().as_str() {
            _ if verb.is(PRIVILEGES) && !has_source => has_source = token.is("TO FROM"),
            _ if is_go(tokens, at, sql) => return true,
            "CASE" => cases += 1,
            "END" if cases > 0 => cases -= 1,
            "END" | "ELSE" => return cases == 0,
            "SELECT" | "INSERT" | "UPDATE" | "DELETE" | "MERGE" if verb.is("WITH") => verb = token,
            "SELECT" | "VALUES" | "EXEC" | "EXECUTE" if awaits_rows => has_source = true,
            "SELECT" => return !previous.is("UNION ALL DISTINCT EXCEPT INTERSECT AS FOR"),
            "INSERT" | "UPDATE" | "DELETE" | "MERGE" => {
                return !(previous.is("THEN ON FOR BULK AFTER BEFORE START")
                    || next.is("JOIN RANGE")
                    || (*next == Token::LParen && token.is("UPDATE")));
            }
            "SET" if verb.is("UPDATE") && !has_source => has_source = true,
            "SET" => {
                let is_option = verb.is("ALTER") && !std::mem::replace(&mut has_source, true);
                return !previous.is("UPDATE DELETE") && (!is_option || is_variable(next));
            }
            "WITH" if starts_ctes(tokens.rest(at)) || next.is("XMLNAMESPACES") => {
                if !previous.is("AS FOR") {
                    return true;
                }
                verb = token;
            }
            "EXEC" | "EXECUTE" => return !(previous.is("WITH") || *previous == Token::Comma),
            "ALTER" | "DROP" => {
                return !(previous.is("OR")
                    || (verb.is("ALTER") && next.is("COLUMN CONSTRAINT PERIOD MEMBER")));
            }
            "IF" => return !(next.is("EXISTS") && *tokens.at(at + 2) != Token::LParen),
            "FETCH" => return !previous.is("ROW ROWS"),
            "ROLLBACK" | "GRANT" => return !previous.is("WITH"),
            "THROW" => return !previous.is("AS SELECT") && *previous != Token::Comma,
            "BULK" | "COPY" | "RENAME" => return next.is("INSERT INTO OBJECT"),
            _ => return token.is(ALWAYS_START) || (*next == Token::Colon && cases == 0),
        }
        false
    };
    let start = if *tokens.at(0) == Token::LParen { tokens.after_group(0) } else { 1 };
    tokens.scan(start, &mut starts).max(1)
}

fn is_variable(token: &Tok) -> bool {
    token.word().is_some_and(|it| it.starts_with('@'))
}

pub(super) fn plainer(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let here = tokens.bytes().start;
    let verb = tokens.scan(0, |at| tokens[at].is_keyword("SELECT INSERT UPDATE DELETE MERGE"));
    Some(match tokens.first()?.word()?.to_ascii_uppercase().as_str() {
        "DECLARE" if is_variable(tokens.at(1)) => {
            tokens[1..].split_list().into_iter().map(declaration).collect()
        }
        "SET" if is_variable(tokens.at(1)) && !tokens.at(3).is("CURSOR") => {
            vec![assignment(&tokens[1..])]
        }
        "ALTER" if tokens.at(1).is("VIEW FUNCTION") => {
            vec![fill("CREATE $", [tokens[1..].to_vec()], here)]
        }
        "EXEC" => procedure_call(tokens)?,
        "CREATE" => vec![one_return(tokens)?],
        "UPDATE" if tokens.at(1).is("STATISTICS") => {
            vec![fill("ANALYZE $", [tokens[1..].to_vec()], here)]
        }
        "RENAME" => vec![fill(
            "ALTER TABLE $ RENAME $",
            [
                tokens.get(2..tokens.after_path(2))?.to_vec(),
                tokens.rest(tokens.after_path(2)).to_vec(),
            ],
            here,
        )],
        "SELECT" | "WITH" if tokens.at(verb).is("SELECT") => vec![into_variables(tokens, verb)?],
        "INSERT" | "UPDATE" | "DELETE" | "MERGE" | "WITH" if verb < tokens.len() => {
            write(tokens, verb)
        }
        _ => return None,
    })
}

/// The system's procedures that have no bearing on lineage.
const HARMLESS: &str = "sp_addextendedproperty sp_updateextendedproperty sp_dropextendedproperty \
    sp_reset_connection sp_unprepare sp_refreshview sp_refreshsqlmodule sp_recompile sp_updatestats \
    sp_set_session_context sp_getapplock sp_releaseapplock sp_configure sp_addrolemember \
    sp_droprolemember sp_tableoption sp_help sp_helptext sp_spaceused sp_who sp_who2";

fn procedure_call(tokens: &[Tok]) -> Option<Vec<Vec<Tok>>> {
    let (end, here) = (tokens.after_path(1), tokens.bytes().start);
    let (name, arguments) = (tokens.at(end - 1), tokens.rest(end).split_list());
    if name.is(HARMLESS) {
        return Some(vec![fill("COMMIT", [], here)]);
    }
    if name.is("sp_rename") {
        return Some(vec![renaming(&arguments, here)?]);
    }
    // What a procedure gives back is not followed.
    let outputs = arguments.iter().filter(|it| it.back(1).is("OUT OUTPUT"));
    let outputs = outputs.map(|it| fill("LET $ = #Foreign", [vec![it.back(2).clone()]], here));
    Some([tokens.to_vec()].into_iter().chain(outputs).collect())
}

/// The arguments of `sp_rename`: the old name, the new one and the kind of object.
fn renaming(arguments: &[&[Tok]], here: u32) -> Option<Vec<Tok>> {
    let path = |at: usize| {
        let string = arguments.get(at)?.back(1);
        let word = |it: &str| {
            token_at(Token::make_word(it.trim_matches(['[', ']']), Some('[')), string.bytes())
        };
        let parts = string.string()?.split('.').flat_map(|it| fill(". $", [vec![word(it)]], here));
        Some(Vec::from_iter(parts.skip(1)))
    };
    let (mut old, new) = (path(0)?, path(1)?);
    let kind = arguments.get(2).and_then(|it| it.back(1).string()).unwrap_or("object");
    Some(match kind.to_lowercase().as_str() {
        "object" => fill("ALTER TABLE $ RENAME TO $", [old, new], here),
        "column" => {
            let column = old.split_off(old.len().checked_sub(2)?).split_off(1);
            fill("ALTER TABLE $ RENAME COLUMN $ TO $", [old, column, new], here)
        }
        _ => fill("COMMIT", [], here),
    })
}

/// A function whose block only returns a value is that value.
fn one_return(tokens: &[Tok]) -> Option<Vec<Tok>> {
    let begin = tokens.scan(0, |at| tokens[at].is("BEGIN"));
    let is_it = tokens.at(1 + count_words(tokens.rest(1), "OR ALTER")).is("FUNCTION")
        && tokens.at(begin + 1).is("RETURN")
        && tokens.back(1).is("END");
    let header = begin - usize::from(tokens[..begin].back(1).is("AS"));
    let value = tokens.get(begin + 2..tokens.len() - 1).filter(|it| is_it && !it.is_empty())?;
    Some(fill("$ AS RETURN $", [tokens[..header].to_vec(), value.to_vec()], tokens.bytes().start))
}

fn declaration(tokens: &[Tok]) -> Vec<Tok> {
    let (name, rest) = (
        tokens.iter().take(1).cloned().collect(),
        tokens.rest(1 + count_words(tokens.rest(1), "AS")),
    );
    match rest.at(0).is("TABLE") {
        true => fill("CREATE TEMP TABLE $ $", [name, rest[1..].to_vec()], tokens.bytes().start),
        false => fill("DECLARE $ $", [name, rest.to_vec()], tokens.bytes().start),
    }
}

/// `@a = 1` or `@a += 1`
fn assignment(tokens: &[Tok]) -> Vec<Tok> {
    let sign = tokens.scan(0, |at| tokens[at] == Token::Eq);
    let own = if sign > 1 {
        fill("$ +", [tokens[..1].to_vec()], tokens.bytes().start)
    } else {
        Vec::new()
    };
    let value = if sign < tokens.len() {
        tokens[sign + 1..].to_vec()
    } else {
        fill("NULL", [], tokens.bytes().end)
    };
    fill("LET $ = $ $", [tokens[..1].to_vec(), own, value], tokens.bytes().start)
}

/// `SELECT @a = x, @b = y FROM t`
fn into_variables(tokens: &[Tok], select: usize) -> Option<Vec<Tok>> {
    let end = tokens.scan(select, |at| tokens[at].is_keyword("FROM WHERE"));
    let start = tokens.scan(select, |at| {
        at == end
            || (is_variable(&tokens[at])
                && tokens[at + 1..].iter().take(2).any(|it| *it == Token::Eq))
    });
    let is_first = tokens[select..start]
        .iter()
        .all(|it| it.is("SELECT TOP DISTINCT") || it.ident().is_none() || is_variable(it))
        && !tokens[select..start].iter().any(|it| *it == Token::Comma);
    let (items, here) = (tokens[start..end].split_list(), tokens.bytes().start);
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for item in items.iter().filter(|_| is_first) {
        names.push(item.get(..1)?.to_vec());
        values.push(assignment(item).split_off(3));
    }
    names.first()?;
    Some(fill(
        "LET ( $ ) = ( $ $ $ )",
        [joined(names), tokens[..start].to_vec(), joined(values), tokens[end..].to_vec()],
        here,
    ))
}

/// The write, and another for any table that its OUTPUT clause fills.
fn write(tokens: &[Tok], verb: usize) -> Vec<Vec<Tok>> {
    let (mut tokens, here) = (tokens.to_vec(), tokens.bytes().start);
    if tokens.at(verb + 1).is("TOP") {
        let end = tokens.after_group(verb + 2);
        tokens.drain(verb + 1..tokens.len().min(end + usize::from(tokens.at(end).is("PERCENT"))));
    }
    let mut others = Vec::new();
    loop {
        let start = tokens.scan(verb, |at| {
            tokens[at].is("OUTPUT")
                && !matches!(tokens.at(at + 1).token, Token::Eq | Token::Comma | Token::EOF)
                && !tokens.at(at + 1).is("FROM")
        });
        if start == tokens.len() {
            break;
        }
        let end = tokens.scan(start + 1, |at| {
            tokens[at].is("FROM WHERE SELECT VALUES DEFAULT OUTPUT OPTION EXEC EXECUTE")
        });
        let clause = Vec::from_iter(tokens.drain(start..end));
        let into = clause.scan(0, |at| clause[at].is("INTO"));
        others.extend((into < clause.len()).then(|| {
            fill(
                "INSERT $ #Foreign",
                [clause[into..clause.after_path(into + 1)].to_vec()],
                clause.bytes().start,
            )
        }));
    }
    let start = verb + 1 + count_words(tokens.rest(verb + 1), "FROM");
    let (end, is_update) = (tokens.after_path(start), tokens[verb].is("UPDATE"));
    let from = tokens.scan(end, |at| tokens[at].is_keyword("FROM"));
    if tokens[verb].is("UPDATE DELETE") && start < end {
        let own = &tokens[end - 1..end];
        let (table, sources) = match (table_called(tokens.rest(from), own), from < tokens.len()) {
            (Some(table), _) => (Some(behind_ctes(&tokens[..verb], table)), Vec::new()),
            (None, false) if behind_ctes(&tokens[..verb], own) != own => {
                (Some(behind_ctes(&tokens[..verb], own)), own.to_vec())
            }
            _ => (None, Vec::new()),
        };
        let target = table
            .map_or(tokens[start..end].to_vec(), |it| fill("$ AS #Hidden", [it.to_vec()], here));
        let condition = tokens.scan(end, |at| tokens[at].is_keyword("WHERE FROM"));
        let (keyword, rest) = (
            if is_update { "FROM" } else { "USING" },
            tokens.rest(condition + usize::from(condition == from)).to_vec(),
        );
        let keyword = if sources.is_empty() && from == tokens.len() { "" } else { keyword };
        let template = format!("$ {} $ $ {keyword} $ $", if is_update { "" } else { "FROM" });
        tokens = fill(
            &template,
            [tokens[..=verb].to_vec(), target, tokens[end..condition].to_vec(), sources, rest],
            here,
        );
    }
    [tokens].into_iter().chain(others).collect()
}

fn same_name(first: &Tok, second: &Tok) -> bool {
    first.ident().zip(second.ident()).is_some_and(|(a, b)| a.value.eq_ignore_ascii_case(&b.value))
}

/// The name of the table in a FROM clause that has this alias or last name. For a subquery, that is its first table.
fn table_called<'a>(from: &'a [Tok], name: &[Tok]) -> Option<&'a [Tok]> {
    let mut found = None;
    from.scan(0, |at| {
        let start = at + 1;
        if from[at].is_keyword("FROM JOIN") || from[at] == Token::Comma {
            let is_subquery = *from.at(start) == Token::LParen;
            let end = if is_subquery { from.after_group(start) } else { from.after_path(start) };
            let is_it = same_name(from.at(end + usize::from(from.at(end).is("AS"))), &name[0])
                || same_name(from[..end].back(1), &name[0]);
            found =
                if is_subquery { first_table(from.inside(start)) } else { from.get(start..end) }
                    .filter(|_| is_it);
        }
        found.is_some()
    });
    found
}

fn first_table(query: &[Tok]) -> Option<&[Tok]> {
    let start = query.scan(0, |at| query[at].is_keyword("FROM")) + 1;
    query.get(start..query.after_path(start)).filter(|it| !it.is_empty())
}

/// A write to a CTE changes the table that the CTE reads.
fn behind_ctes<'a>(mut ctes: &'a [Tok], mut table: &'a [Tok]) -> &'a [Tok] {
    while let [name] = table {
        let at = ctes.scan(1, |at| same_name(&ctes[at], name));
        let body = ctes.scan(at, |at| ctes[at].is("AS")) + 1;
        let Some(inner) = first_table(ctes.inside(body)) else { break };
        (ctes, table) = (&ctes[..at], inner);
    }
    table
}
