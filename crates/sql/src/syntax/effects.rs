//! What a statement does beside its lineage: what it makes, calls and hides.

use lineage_core::{Span, TableName};
use sqlparser::tokenizer::Token;

use super::create::MODIFIERS;
use super::statement::{READS_NOTHING, count_words};
use super::survey::{Clause, Survey, dotted_name};
use super::token::{Tok, TokenExt, TokensExt};
use crate::capabilities::{Capabilities, Variables};

/// A statement that starts with one of these reads only what it names or calls, whether or not it
/// can be parsed. One that starts with any word that is on no list may read anything.
pub(super) const NAMES_ITS_READS: &str = "ALTER APPLY ASSERT ASYNC CACHE CALL COPY CREATE DECLARE DELETE DO \
    EXEC EXECUTE EXPLAIN EXPORT FROM INSERT LET LOAD MERGE PERFORM PIVOT PREPARE PRINT RAISE \
    RAISERROR RETURN SELECT SET SUMMARIZE TABLE THROW UNLOAD UNPIVOT UPDATE VALUES WITH AUTO BULK \
    EXCHANGE RENAME REPLACE TO";
/// In Snowflake Scripting, only the first declaration of a block starts with DECLARE.
pub(super) const AFTER_VARIABLES: &str = "ARRAY BIGINT BOOLEAN CURSOR DATE DECIMAL DEFAULT DOUBLE EXCEPTION \
    FLOAT INT INTEGER NUMBER NUMERIC OBJECT RESULTSET STRING TEXT TIME TIMESTAMP TIMESTAMP_LTZ \
    TIMESTAMP_NTZ TIMESTAMP_TZ VARCHAR VARIANT";

/// The effects of one statement, or of a whole routine whose body has several.
#[derive(Debug, Default)]
pub(crate) struct Effects {
    pub span: Span,
    pub made: Option<Made>,
    /// The materialized view whose query it runs again.
    pub refreshed: Option<TableName>,
    pub survey: Survey,
    /// It holds a query, and is not resolved as one.
    pub holds_query: bool,
    /// The place of a statement that only runs a constant string, and that string.
    pub wrapper: Option<(Span, String)>,
}

#[derive(Debug)]
pub(crate) struct Made {
    pub kind: MadeKind,
    pub name: TableName,
    pub is_temporary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MadeKind {
    /// It may also be one that exists, and is loaded.
    Table,
    View,
    Routine,
}

impl Effects {
    /// SQL that is not read may do anything.
    pub(super) fn unknown(span: Span) -> Self {
        Self { span, survey: Survey { is_dynamic: true, ..Survey::default() }, ..Self::default() }
    }

    pub fn routine(&self) -> Option<&Made> {
        self.made.as_ref().filter(|made| made.kind == MadeKind::Routine)
    }

    /// Adds the tokens up to a semicolon, of which the first `control` are control flow. `is_variable`
    /// says that the rest is known to declare or set one.
    pub(super) fn add(
        &mut self,
        tokens: &[Tok],
        control: usize,
        is_variable: bool,
        dialect: &Capabilities,
    ) {
        self.span.end = tokens.bytes().end.max(self.span.end);
        let statement = tokens.rest(control);
        let is_in_routine = self.made.is_some();
        if let Some((made, end)) = made_by(tokens, dialect).filter(|_| !is_in_routine) {
            let is_routine = made.kind == MadeKind::Routine;
            self.made = Some(made);
            if is_routine {
                let is_procedure = tokens[..end].iter().any(|it| it.is("PROCEDURE PROC"));
                return self.add_routine(tokens.rest(end), is_procedure, dialect);
            }
        } else if !is_in_routine {
            self.made = made_by(statement, dialect).map(|(made, _)| made);
        }
        self.refreshed = self.refreshed.take().or_else(|| refreshed_by(statement, dialect));
        let (verb, second) = (statement.at(0), statement.at(1));
        let has = |words: &str| statement.iter().any(|it| it.is_keyword(words));
        let surveyed = if verb.is("SELECT WITH") {
            if statement.rest(2).starts_with_words(&["AS", "PROCEDURE"]) {
                return self.add_anonymous_procedure(statement, dialect);
            }
            tokens
        } else if verb.is("GRANT REVOKE DENY DESC DESCRIBE") {
            &tokens[..control]
        } else if verb.is("EXPLAIN") {
            let runs = statement.iter().take(12).any(|it| it.is("ANALYZE ANALYSE"));
            self.holds_query |= runs;
            if runs { tokens } else { &tokens[..control] }
        } else if verb.is(READS_NOTHING) || verb.is("ALTER") {
            let holds_query = has("SELECT CALL");
            self.holds_query |= holds_query;
            if holds_query { tokens } else { &tokens[..control] }
        } else if verb.is("DO") {
            return self.add_routine(statement, true, dialect);
        } else {
            let is_variable = is_variable
                || *second == Token::Assignment
                || (dialect.statements.variables == Variables::SetOrDeclareBlock
                    && second.is(AFTER_VARIABLES));
            let is_known = statement.is_empty()
                || *verb == Token::LParen
                || (verb.is(NAMES_ITS_READS) && !(verb.is("EXPORT") && second.is("DATABASE")));
            self.survey.is_dynamic |= !is_known && !is_variable;
            self.holds_query |= (is_variable || verb.is("SET LET DECLARE RAISE RETURN"))
                && has("SELECT FROM TABLE");
            self.wrapper = wrapped(statement).map(|sql| (statement.bytes(), sql.into()));
            tokens
        };
        self.survey.add(surveyed, Clause::Header, dialect);
    }

    /// Snowflake's `WITH p AS PROCEDURE … CALL p(…)`.
    fn add_anonymous_procedure(&mut self, tokens: &[Tok], dialect: &Capabilities) {
        let call = tokens.iter().rposition(|it| it.is("CALL")).unwrap_or(tokens.len());
        self.add_routine(tokens.get(4..call).unwrap_or_default(), true, dialect);
        self.survey.add(tokens.rest(call + 2), Clause::Arguments, dialect);
    }

    /// What follows a routine's name, or a DO block.
    fn add_routine(&mut self, tokens: &[Tok], is_procedure: bool, dialect: &Capabilities) {
        let find = |words: &str| tokens.scan(0, |at| tokens[at].is(words));
        let language = tokens.at(find("LANGUAGE") + 1);
        let language = language.string().or(language.word()).unwrap_or("sql").to_lowercase();
        let is_remote = tokens.at(find("REMOTE EXTERNAL API_INTEGRATION LAMBDA")).word().is_some();
        if !matches!(&*language, "sql" | "plpgsql" | "internal") {
            let is_pure = language == "c" && tokens.at(find("IMMUTABLE")).word().is_some();
            self.survey.is_dynamic |=
                is_procedure || (dialect.statements.foreign_code_reads && !is_pure);
            return;
        }
        let start = tokens.scan(0, |at| {
            let runs_as = tokens[..at].back(1).is("EXECUTE");
            tokens[at].is("RETURN BEGIN") || (tokens[at].is("AS") && !runs_as)
        });
        let is_block = tokens.at(0).is("DO");
        let body = tokens.rest(start + usize::from(tokens.at(start).is("AS")));
        let string = match is_block {
            true => tokens.iter().filter_map(Tok::string).max_by_key(|it| it.len()),
            false => body.at(0).string().filter(|_| dialect.statements.bodies_are_strings),
        };
        match string {
            Some(sql) if !sql.trim().is_empty() => self.survey.add_string(sql, dialect),
            None if !body.is_empty() => {
                let is_code = body[0].is("BEGIN DECLARE");
                let clause = if is_code { Clause::Header } else { Clause::Values };
                self.survey.add(body, clause, dialect);
            }
            // The statements of its body follow.
            _ => self.survey.is_dynamic |= !is_remote && !tokens.back(1).is("AS"),
        }
    }
}

/// The query of `UNLOAD ('…')`, or the script of `EXECUTE IMMEDIATE '…'` or of a driver's call.
fn wrapped(tokens: &[Tok]) -> Option<&str> {
    let end = tokens.after_path(1);
    let argument = ["sp_executesql", "", "sp_prepexec sp_prepare"]
        .iter()
        .position(|it| tokens.rest(end - 1).at(0).is(it));
    if let Some(argument) = argument.filter(|_| tokens.at(0).is("EXEC")) {
        let [only] = tokens.rest(end).split_list().get(argument).copied()? else { return None };
        return only.string();
    }
    let is_whole = match tokens.at(0).is("UNLOAD") {
        true => *tokens.at(3) == Token::RParen,
        false => tokens.starts_with_words(&["EXECUTE", "IMMEDIATE"]) && tokens.len() == 3,
    };
    tokens.at(2).string().filter(|_| is_whole)
}

/// `REFRESH MATERIALIZED VIEW v`, or `ALTER DYNAMIC TABLE t REFRESH`.
fn refreshed_by(tokens: &[Tok], dialect: &Capabilities) -> Option<TableName> {
    let kind = ["REFRESH ALTER", "MATERIALIZED DYNAMIC STREAMING", "VIEW TABLE"];
    tokens.starts_with_words(&kind).then_some(())?;
    let start = kind.len() + count_words(tokens.rest(kind.len()), "CONCURRENTLY IF EXISTS");
    let end = tokens.after_path(start);
    let name = tokens.get(start..end).filter(|it| !it.is_empty())?;
    (tokens.at(0).is("REFRESH") || tokens.at(end).is("REFRESH")).then(|| dotted_name(name, dialect))
}

/// Also gives the position after its name.
fn made_by(tokens: &[Tok], dialect: &Capabilities) -> Option<(Made, usize)> {
    let verb = tokens.first()?;
    let (kind, start) = if verb.is("CREATE") || (verb.is("ALTER") && tokens.back(1).is("AS")) {
        let mut kind = 1 + count_words(tokens.rest(1), MODIFIERS);
        kind += usize::from(tokens.rest(kind).starts_with_words(&["TABLE", "FUNCTION"]));
        let made = match tokens.at(kind) {
            // These go on reading, like a materialized view.
            word if word.is("TABLE") && tokens[kind - 1].is("DYNAMIC STREAMING") => MadeKind::View,
            // A foreign table may stand for any other.
            word if word.is("TABLE") && !tokens[kind - 1].is("FOREIGN") => MadeKind::Table,
            word if word.is("VIEW STREAM") => MadeKind::View,
            word if word.is("FUNCTION MACRO PROCEDURE PROC") => MadeKind::Routine,
            _ => return None,
        };
        (made, kind + 1 + count_words(tokens.rest(kind + 1), "IF NOT EXISTS"))
    } else if verb.is("COPY") {
        let direction = tokens.scan(1, |at| tokens[at].is_keyword("FROM TO"));
        tokens.at(direction).is("FROM").then_some(())?;
        (MadeKind::Table, 1 + count_words(tokens.rest(1), "INTO"))
    } else if verb.is("LOAD") {
        let into = tokens.scan(1, |at| tokens[at].is("INTO OVERWRITE"));
        let words = "INTO OVERWRITE TEMP TEMPORARY TABLE";
        (MadeKind::Table, into + count_words(tokens.rest(into), words))
    } else {
        return None;
    };
    let end = tokens.after_path(start);
    let name = dotted_name(tokens.get(start..end)?, dialect);
    let is_temporary = tokens[..start].iter().any(|it| it.is("TEMP TEMPORARY VOLATILE"));
    let is_named = !name.table().is_empty() && !name.table().starts_with('@');
    is_named.then_some((Made { kind, name, is_temporary }, end))
}
