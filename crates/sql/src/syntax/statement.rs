//! What a statement does. Headers are read from tokens, because they are full of options that the
//! parser does not know and that have no bearing on lineage.

use lineage_core::Span;
use sqlparser::ast::{Expr, Ident, Query};
use sqlparser::tokenizer::Token;

use super::Marker;
use super::parse::{Reader, expected, not_followed};
use super::rewrite::stream::fill;
use super::token::{Tok, TokenExt, TokensExt};
use crate::SqlDiagnostic;
use crate::capabilities::Variables;

pub(crate) struct Statement {
    pub span: Span,
    /// What it makes or changes, which is known even if the rest cannot be read.
    pub subject: Option<Subject>,
    pub action: Result<Action, SqlDiagnostic>,
}

pub(crate) enum Subject {
    Table {
        name: Vec<Ident>,
        temporary: bool,
    },
    Function {
        name: Vec<Ident>,
        temporary: bool,
    },
    Variables(Vec<Ident>),
    Type(Vec<Ident>),
    /// It calls a procedure, with no query among its arguments.
    Call(Call),
    /// It gives a table a policy or a key.
    Setting,
    /// It makes something else that holds a query, such as an alert.
    Other,
}

pub(crate) struct Call {
    pub name: Vec<Ident>,
    /// The arguments that are not constants: the position, any name, and the value of each.
    pub arguments: Vec<(usize, Option<Ident>, Box<Expr>)>,
    /// A string may name a table.
    pub has_strings: bool,
}

pub(crate) enum Action {
    /// A query, INSERT, UPDATE, DELETE or MERGE.
    Query(Box<Query>),
    /// A table, view or composite type.
    Create { columns: Vec<ColumnDefinition>, query: Option<Box<Query>>, is_view: bool },
    /// CREATE … IF NOT EXISTS, for a temporary table.
    UnlessExists(Box<Action>),
    /// A table with the columns of this query and then its own, and no data.
    CreateLike { like: Box<Query>, columns: Vec<ColumnDefinition> },
    /// A partition or child of a table, whose rows are that table's too.
    CreateChild { parent: Vec<Ident>, columns: Vec<ColumnDefinition> },
    /// Adds, drops or renames columns.
    Alter(Vec<Alteration>),
    /// Drops a table or a view.
    Drop,
    /// Removes all the rows of its subject.
    Truncate,
    /// Reads columns, and gives no result.
    Assert(Box<Expr>),
    /// Defines a function, or a procedure whose body is one statement.
    DefineFunction(FunctionDefinition),
    /// Declares or sets the variables that are its subject.
    Assign { declared: Declared, value: Option<Box<Expr>> },
    /// Declares the parameters of the procedure whose block has just opened.
    Parameters { routine: Vec<Ident>, schema: Option<Ident>, parameters: Vec<ColumnDefinition> },
    /// Sets the database, the schema or both for the names that follow.
    Use { database: Option<Ident>, schema: Option<Ident> },
    /// Starts a block that may not run, or may run many times.
    Open { repeats: bool },
    /// Decides whether the rest of the block runs.
    Condition(Box<Expr>),
    /// Leaves the innermost loop or else the routine, so that what follows may not run.
    Exit { leaves_loop: bool, condition: Option<Box<Expr>> },
    /// Writes to its subject go to this table. They fill these columns, if there are any.
    Synonym { table: Vec<Ident>, columns: Vec<Ident> },
    /// Gives a variable each row of a query in turn.
    ForEach { name: Ident, rows: Box<Query> },
    /// Ends the innermost block.
    Close,
    /// Reads and writes no column: GRANT, COMMIT and the like.
    Inert,
}

pub(crate) struct ColumnDefinition {
    pub name: Ident,
    pub data_type: Option<String>,
    /// The expression of a generated column.
    pub generated: Option<Box<Expr>>,
}

pub(crate) enum Alteration {
    Add(ColumnDefinition),
    Drop(Ident),
    Rename { from: Ident, to: Ident },
}

pub(crate) struct FunctionDefinition {
    pub parameters: Vec<ColumnDefinition>,
    pub returns: Option<String>,
    /// The columns of RETURNS TABLE.
    pub columns: Vec<ColumnDefinition>,
    /// The first schema of Postgres's `SET search_path`.
    pub schema: Option<Ident>,
    /// Absent if it is not SQL that we can read.
    pub body: Option<FunctionBody>,
}

pub(crate) enum FunctionBody {
    Scalar(Box<Expr>),
    Table(Box<Query>),
}

pub(super) type Parsed = (Option<Subject>, Result<Action, SqlDiagnostic>);

const STARTS_QUERY: &str = "SELECT WITH VALUES FROM TABLE PIVOT UNPIVOT";
const WRITES: &str = "INSERT UPDATE DELETE MERGE";
/// No column is read because one of these ran. Databricks logs a driver's look at the catalog as
/// `Listing tables '…'`.
pub(super) const READS_NOTHING: &str = "ABORT ANALYSE ANALYZE ATTACH AWAIT BREAK CANCEL \
    CHECKPOINT CLEAR CLOSE CLUSTER COMMENT COMMIT CONTINUE DEALLOCATE DENY DESC DESCRIBE DETACH \
    DISCARD DROP EXIT FETCH FORCE FSCK GET GRANT INSTALL ITERATE LEAVE LIST LISTEN LISTING LOCK LS \
    MOVE MSCK NOTIFY NULL OPEN OPTIMIZE PRAGMA PUT REASSIGN REFRESH REINDEX RELEASE REMOVE \
    REORG REPAIR RESET RESIGNAL RESTORE REVOKE RM ROLLBACK SAVEPOINT SECURITY SHOW SIGNAL \
    START TRUNCATE UNCACHE UNDROP UNLISTEN UNSET USE VACUUM BACKUP CHECK DBCC \
    EXISTS GOTO KILL RECONFIGURE REVERT SAVE SYSTEM WAITFOR";
/// These have no lineage either, though they may read.
const INERT: &str = "BULK CACHE COPY EXPLAIN LOAD PRINT RAISE RAISERROR RETURN SUMMARIZE THROW";

impl Reader<'_> {
    pub fn statement(&mut self, tokens: Vec<Tok>) -> Parsed {
        if let Some(parsed) = self.follows_code.then(|| self.procedural(&tokens)).flatten() {
            return parsed;
        }
        let first = tokens.at(0);
        match first.word().map(str::to_ascii_uppercase).as_deref() {
            // pg_cron runs the SQL in a string.
            Some("SELECT")
                if self.follows_code
                    && tokens.at(1).is("cron")
                    && tokens.at(3).is("schedule schedule_in_database") =>
            {
                (Some(Subject::Other), Err(not_followed(tokens.bytes())))
            }
            _ if *first == Token::LParen || first.is(STARTS_QUERY) || first.is(WRITES) => {
                self.query_or_write(tokens)
            }
            Some("CREATE") => self.create(tokens),
            Some("ALTER") => self.alter(&tokens),
            Some("DROP") => self.drop(&tokens),
            Some("DECLARE" | "LET") => self.assignment(&tokens),
            Some("SET") => self.set(&tokens),
            Some("USE") => (None, Ok(self.use_namespace(&tokens))),
            Some("ASSERT") => {
                let end = tokens.scan(1, |at| tokens[at].is_keyword("AS"));
                (None, self.expr(&tokens[1..end]).map(Action::Assert))
            }
            Some("EXPORT" | "UNLOAD") => (None, self.export(&tokens)),
            Some("TRUNCATE") => {
                let (name, _) =
                    self.path(&tokens, 1 + count_words(tokens.rest(1), "TABLE IF EXISTS"));
                (self.table_subject(name, false), Ok(Action::Truncate))
            }
            Some("CALL" | "EXECUTE" | "EXEC" | "DO" | "PREPARE" | "APPLY") => {
                (self.subject_of_call(&tokens), Err(unreadable(first)))
            }
            _ if Marker::from_token(first) == Some(Marker::Foreign) => {
                (Some(Subject::Other), Err(not_followed(first.bytes())))
            }
            _ if *tokens.at(1) == Token::Assignment => self.assign(&tokens),
            _ if first.is(READS_NOTHING) || first.is(INERT) => self.inert(&tokens),
            _ => (None, Err(expected("a statement, such as SELECT", &tokens, 0))),
        }
    }

    /// SQL that is put together may still start by saying which table it writes.
    fn subject_of_call(&mut self, tokens: &[Tok]) -> Option<Subject> {
        let is_call = tokens[0].is("CALL EXEC")
            && tokens.after_path(1) > 1
            && !tokens[..tokens.after_path(1)].back(1).is("sp_executesql");
        if is_call || !self.follows_code {
            return (is_call && !tokens.iter().any(|it| it.is_keyword("SELECT")))
                .then(|| Subject::Call(self.call(tokens)));
        }
        let text = tokens.iter().take(6).find_map(Tok::string)?;
        let inner = super::batches::lex(text, Span::new(0, text.len()), self.dialect).0;
        let start = count_words(
            &inner,
            "INSERT MERGE UPDATE CREATE OR REPLACE OVERWRITE INTO TABLE VIEW IF NOT EXISTS",
        );
        let (name, end) = self.path(&inner, start);
        let is_whole = start > 0
            && (*inner.at(end) == Token::LParen
                || inner.at(end).is("SELECT WITH VALUES AS SET USING"));
        self.table_subject(name, false).filter(|_| is_whole)
    }

    /// The dotted name at `start`, and the position after it. A computed name is empty.
    pub fn path(&self, tokens: &[Tok], start: usize) -> (Vec<Ident>, usize) {
        if tokens.at(start).is("IDENTIFIER")
            && *tokens.at(start + 1) == Token::LParen
            && let [only] | [Tok { token: Token::Colon, .. }, only] = tokens.inside(start + 1)
            && (only.ident().is_none() || *tokens.at(start + 2) == Token::Colon)
        {
            let text = only.string().unwrap_or_default();
            let inner = super::batches::lex(text, Span::new(0, text.len()), self.dialect).0;
            let parts = inner.iter().filter_map(TokenExt::ident);
            let path = parts.map(|it| Ident { span: only.span, ..it }).collect();
            return (path, tokens.after_group(start + 1));
        }
        let end = tokens.after_path(start);
        let parts = tokens.get(start..end).unwrap_or_default().iter().filter_map(TokenExt::ident);
        let mut path = Vec::new();
        for part in parts {
            let within = self.dialect.id.parts_within(&part.value);
            path.extend(within.map(|value| Ident { value: value.into(), ..part }));
        }
        (path, end)
    }

    pub fn table_subject(&self, name: Vec<Ident>, temporary: bool) -> Option<Subject> {
        let first = &name.first()?.value;
        let temporary =
            temporary || first.starts_with(['#', '@']) || first.eq_ignore_ascii_case("_session");
        Some(Subject::Table { name, temporary })
    }

    fn query_or_write(&mut self, mut tokens: Vec<Tok>) -> Parsed {
        let is_verb = |at: usize| {
            tokens[at].is_keyword("SELECT FROM VALUES")
                || (tokens[at].is_keyword(WRITES) && !tokens.at(at + 1).is("AS"))
        };
        let verb = tokens.scan(0, is_verb);
        if tokens.at(verb).is(WRITES) {
            let skipped = "INTO FROM OVERWRITE TABLE ONLY OR REPLACE IGNORE";
            let start = verb + 1 + count_words(tokens.rest(verb + 1), skipped);
            let subject = self.table_subject(self.path(&tokens, start).0, false);
            let call = tokens
                .at(tokens
                    .scan(start + 1, |at| tokens[at].is_keyword("EXEC SELECT VALUES SET USING")));
            if subject.is_none() && tokens.at(start).is("IDENTIFIER") {
                return (None, Err(unreadable(&tokens[start])));
            }
            if call.is("EXEC") {
                return (subject, Err(unreadable(call)));
            }
            return (subject, self.query(tokens).map(Action::Query));
        }
        let into = tokens.scan(verb + 1, |at| tokens[at].is_keyword("INTO FROM"));
        if !tokens.at(verb).is("SELECT") || !tokens.at(into).is("INTO") {
            return (None, self.query(tokens).map(Action::Query));
        }
        let end = tokens.scan(into, |at| tokens[at].is_keyword("FROM"));
        let target: Vec<Tok> = tokens.drain(into..end).collect();
        if *target.at(1) == Token::Colon {
            let names = target.rest(1).iter().filter_map(TokenExt::ident).collect();
            let value = self.expr(&fill("( $ )", [tokens], target.bytes().start));
            let action =
                value.map(|value| Action::Assign { declared: Declared::No, value: Some(value) });
            return (Some(Subject::Variables(names)), action);
        }
        let modifiers = count_words(target.rest(1), "TEMP TEMPORARY UNLOGGED TABLE");
        let name = self.path(&target, 1 + modifiers).0;
        (self.table_subject(name, target.at(1).is("TEMP TEMPORARY")), self.table_from(tokens))
    }

    pub fn table_from(&mut self, query: Vec<Tok>) -> Result<Action, SqlDiagnostic> {
        let query = Some(self.query(query)?);
        Ok(Action::Create { columns: Vec::new(), query, is_view: false })
    }

    fn alter(&mut self, tokens: &[Tok]) -> Parsed {
        if !tokens.at(1).is("TABLE VIEW") {
            return self.inert(tokens);
        }
        let start = 2 + count_words(tokens.rest(2), "IF EXISTS ONLY");
        let (name, end) = self.path(tokens, start);
        let rest = tokens.rest(end);
        if rest.starts_with_words(&["RENAME", "TO"]) {
            let (mut new_name, _) = self.path(rest, 2);
            let qualifiers = name.len().saturating_sub(new_name.len());
            new_name.splice(0..0, name[..qualifiers].iter().cloned());
            let old = tokens[start..end].to_vec();
            let copy = self.table_from(fill("SELECT * FROM $", [old], rest.bytes().start));
            return (self.table_subject(new_name, false), copy);
        }
        if rest.at(0).is("AS") {
            return (self.table_subject(name, false), self.table_from(rest[1..].to_vec()));
        }
        let mut alterations = Vec::new();
        let shares_verb = self.dialect.statements.alter_shares_verb;
        for (position, change) in rest.split_list().into_iter().enumerate() {
            let (verb, object) = match shares_verb && position > 0 && !change.at(0).is("ADD DROP") {
                true => (rest.at(0), change),
                false => (change.at(0), change.rest(1)),
            };
            let column = object.rest(count_words(object, "COLUMN COLUMNS IF NOT EXISTS"));
            if is_no_column(column) {
                break;
            }
            let is_list = *column.at(0) == Token::LParen;
            for column in if is_list { column.inside(0).split_list() } else { vec![column] } {
                let Some(definition) = self.column_definition(column) else { continue };
                alterations.extend(match column.at(2).ident() {
                    _ if verb.is("ADD") => Some(Alteration::Add(definition)),
                    _ if verb.is("DROP") => Some(Alteration::Drop(definition.name)),
                    Some(to) if verb.is("RENAME") => {
                        Some(Alteration::Rename { from: definition.name, to })
                    }
                    _ => None,
                });
            }
        }
        if alterations.is_empty() {
            return self.inert(tokens);
        }
        (self.table_subject(name, false), Ok(Action::Alter(alterations)))
    }

    fn drop(&self, tokens: &[Tok]) -> Parsed {
        if !tokens.at(1).is("TABLE VIEW") {
            return (None, Ok(Action::Inert));
        }
        let (name, _) = self.path(tokens, 2 + count_words(tokens.rest(2), "IF EXISTS"));
        (self.table_subject(name, false), Ok(Action::Drop))
    }

    fn set(&mut self, tokens: &[Tok]) -> Parsed {
        if tokens.at(1).is("search_path") {
            let schema = first_schema(tokens.rest(3));
            return (None, Ok(Action::Use { database: None, schema }));
        }
        let has_variables = self.dialect.statements.variables != Variables::SetVariable;
        let is_setting = tokens.at(1).word().is_some_and(|word| word.starts_with('@'));
        if (has_variables && !is_setting) || tokens.at(1).is("VAR VARIABLE") {
            return self.assignment(tokens);
        }
        self.inert(tokens)
    }

    fn assignment(&mut self, tokens: &[Tok]) -> Parsed {
        self.assign(tokens.rest(1 + count_words(tokens.rest(1), "OR REPLACE VAR VARIABLE")))
    }

    /// `a, b INT64 DEFAULT 1`, `(a, b) = (SELECT …)` or `a := 1`.
    pub fn assign(&mut self, tokens: &[Tok]) -> Parsed {
        let is_sign = |at: usize| {
            matches!(tokens[at].token, Token::Eq | Token::Assignment) || tokens[at].is("DEFAULT")
        };
        let sign = tokens.scan(0, is_sign);
        let in_list = |at: &usize| at.is_multiple_of(2) || tokens[*at] == Token::Comma;
        let (names, end) = match tokens.at(0).token {
            Token::LParen => (tokens.inside(0), tokens.after_group(0)),
            _ => {
                let end = (0..sign).take_while(in_list).count();
                (&tokens[..end], end)
            }
        };
        let subject = Subject::Variables(names.iter().filter_map(TokenExt::ident).collect());
        let declared = self.declared(tokens.get(end..sign).unwrap_or_default());
        let value = (sign < tokens.len()).then(|| self.expr(tokens.rest(sign + 1))).transpose();
        (Some(subject), value.map(|value| Action::Assign { declared, value }))
    }

    fn declared(&mut self, tokens: &[Tok]) -> Declared {
        let path = tokens.rest(count_words(tokens, "CONSTANT"));
        let end = path.after_path(0);
        if end < 3 || *path.at(end) != Token::Mod || !path.at(end + 1).is("TYPE") {
            return self.type_text(tokens).map_or(Declared::No, Declared::As);
        }
        let parts = [path[end - 1..end].to_vec(), path[..end - 2].to_vec()];
        let query = fill("( SELECT $ FROM $ )", parts, tokens.bytes().start);
        let holder = path[0].ident().filter(|_| end == 3);
        self.expr(&query).map_or(Declared::No, |column| Declared::Like { column, holder })
    }

    fn use_namespace(&self, tokens: &[Tok]) -> Action {
        let has_kind = tokens.len() > 2 && *tokens.at(2) != Token::Period;
        if has_kind && !tokens[1].is("CATALOG DATABASE SCHEMA") {
            return Action::Inert;
        }
        let (mut path, _) = self.path(tokens, 1 + usize::from(has_kind));
        let names_database = match self.dialect.statements.use_names_database {
            true => !tokens.at(1).is("SCHEMA"),
            false => tokens.at(1).is("CATALOG"),
        };
        let schema = if names_database && path.len() == 1 { None } else { path.pop() };
        Action::Use { database: path.pop(), schema }
    }

    /// `EXPORT DATA … AS query` and `UNLOAD ('query')`
    fn export(&mut self, tokens: &[Tok]) -> Result<Action, SqlDiagnostic> {
        let after_as = || tokens.get(tokens.scan(1, |at| tokens[at].is_keyword("AS")) + 1..);
        let query = match tokens[0].is("UNLOAD") {
            true => self.unquote(tokens.at(2)),
            false => after_as().map(Vec::from),
        };
        match query {
            Some(query) => self.query(query).map(Action::Query),
            None if tokens[0].is("EXPORT") => Ok(Action::Inert),
            None => Err(unreadable(&tokens[0])),
        }
    }
}

/// The type that a statement gives its variables.
pub(crate) enum Declared {
    No,
    As(String),
    /// `t.c%TYPE`, without which the routine fails.
    Like {
        /// A query of that column.
        column: Box<Expr>,
        /// `t` is here if it has one part, since it may then be a variable.
        holder: Option<Ident>,
    },
}

/// Reads a search path, whose schemas may be names or strings.
pub(super) fn first_schema(path: &[Tok]) -> Option<Ident> {
    let quoted = |token: &Tok| Some(Ident::with_quote_and_span('"', token.span, token.string()?));
    let mut schemas = path.iter().step_by(2).map_while(|it| it.ident().or_else(|| quoted(it)));
    let is_system = |name: &str| matches!(name, "$user" | "pg_catalog" | "pg_temp");
    schemas
        .find(|it| !is_system(&it.value))
        .filter(|it| !it.value.is_empty() && !it.value.contains(','))
}

/// What ALTER TABLE may add or drop that reads like a column and its type.
fn is_no_column(tokens: &[Tok]) -> bool {
    const OTHERS: [[&str; 2]; 7] = [
        ["ROW", "ACCESS FILTER"],
        ["ALL", "ROW"],
        ["SEARCH", "OPTIMIZATION"],
        ["DATA", "METRIC"],
        ["CLUSTERING", "KEY"],
        ["STORAGE", "LIFECYCLE"],
        ["AGGREGATION JOIN", "POLICY"],
    ];
    OTHERS.iter().any(|words| tokens.starts_with_words(words))
        || (tokens.at(0).is("PARTITION") && *tokens.at(1) == Token::LParen)
}

pub(super) fn unreadable(verb: &Tok) -> SqlDiagnostic {
    let message = format!("{} runs SQL that lineage cannot see", verb.to_string().to_uppercase());
    SqlDiagnostic::unsupported(message, verb.bytes())
}

/// How many of the first tokens are among `words`, and not the start of a name.
pub(crate) fn count_words(tokens: &[Tok], words: &str) -> usize {
    let counts = |at: &usize| tokens[*at].is(words) && *tokens.at(at + 1) != Token::Period;
    (0..tokens.len().saturating_sub(1)).take_while(counts).count()
}
