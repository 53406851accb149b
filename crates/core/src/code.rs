//! A node's SQL, and the files that it came from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    ArcStr, Branch, BranchKind, Diagnostic, DiagnosticCode, RenderStatus, Rendering, Span,
    TableName, text,
};

/// The SQL that builds one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    /// It is shared with the manifest, and with a render that leaves it as it is.
    pub sql: Arc<String>,
    /// The template that `sql` was compiled from.
    pub source: Option<ArcStr>,
    /// Where each part of `sql` came from, in order.
    pub pieces: Vec<Piece>,
    /// The names by which this SQL calls other nodes.
    pub bindings: Arc<[Binding]>,
    /// It is absent unless `source` has more Jinja than `ref`, `source` and `config`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendering: Option<Box<Rendering>>,
}

/// A run of SQL that lasts until the next piece.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// Where it starts in [`Code::sql`], in bytes.
    pub offset: u32,
    /// There is no file when the SQL is synthetic, and stands for a project's settings.
    pub file: Option<String>,
    /// The lines of `file` that come before it.
    pub lines_before: u32,
    /// The characters that come before it on its first line.
    pub characters_before: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    pub name: TableName,
    pub node: String,
    /// The node has no table: its SQL is pasted into this one as a CTE of that name.
    pub inlined: bool,
}

impl Code {
    /// Makes the code of a node that is another node's table under a second name.
    pub fn from_same_table(node: String) -> Self {
        let bindings =
            [Binding { name: TableName::new(["same_table"]), node, inlined: false }].into();
        let sql = "select same_table.* from same_table";
        Self { bindings, ..Self::synthetic(sql) }
    }

    /// Makes code that is in no file, and stands for a project's settings.
    pub fn synthetic(sql: impl Into<String>) -> Self {
        Self { sql: sql.into().into(), pieces: vec![Piece::default()], ..Self::default() }
    }

    /// Makes code that comes whole from one file.
    pub fn from_file(file: impl Into<String>, sql: impl Into<String>) -> Self {
        let pieces = vec![Piece { file: Some(file.into()), ..Piece::default() }];
        Self { pieces, ..Self::synthetic(sql) }
    }

    pub fn append(&mut self, sql: &str, piece: Piece) {
        self.pieces.push(Piece { offset: Span::new(self.sql.len(), 0).start, ..piece });
        Arc::make_mut(&mut self.sql).push_str(sql);
    }

    /// The part of `sql` that its template gives. A snapshot has SQL from its settings around that.
    pub fn query(&self) -> Span {
        let at = self.pieces.iter().position(|it| it.file.is_some()).unwrap_or_default();
        let offset = |at: usize| self.pieces.get(at).map_or(self.sql.len(), |it| it.offset as _);
        Span::new(offset(at), offset(at + 1))
    }

    /// The same code around another query.
    pub fn with_query(&self, query: &str) -> Self {
        let Span { start, end } = self.query();
        let (before, after) = (Span { start: 0, end: start }, Span { start: end, end: u32::MAX });
        let after = self.sql.get(after.start as usize..).unwrap_or_default();
        let is_end = |it: char| !after.is_empty() && (it == ';' || it.is_whitespace());
        let query = query.trim_end_matches(is_end);
        let mut pieces = self.pieces.clone();
        for piece in pieces.iter_mut().skip_while(|it| it.file.is_none()).skip(1) {
            piece.offset = piece.offset - (end - start) + query.len() as u32;
        }
        let sql = match self.query().of(&self.sql) == query {
            true => Arc::clone(&self.sql),
            false => [before.of(&self.sql), query, after].concat().into(),
        };
        Self {
            sql,
            pieces,
            source: self.source.clone(),
            bindings: self.bindings.clone(),
            rendering: None,
        }
    }

    /// What came of rendering its template, if rendering that again gives what dbt would.
    pub fn trusted(&self) -> Option<&Rendering> {
        self.rendering.as_deref().filter(|it| it.is_trusted())
    }

    /// Whether its branches show all that its template can do.
    pub fn is_whole(&self) -> bool {
        self.trusted().is_some_and(|it| it.is_whole)
    }

    /// The query as dbt compiled it, if dbt did.
    pub fn compiled(&self) -> Option<&str> {
        match self.rendering.as_deref() {
            Some(Rendering { compiled: Some(query), .. }) => Some(query),
            Some(Rendering { status: RenderStatus::Uncompiled, .. }) => None,
            _ => self.pieces.iter().any(|it| it.file.is_some()).then(|| self.query().of(&self.sql)),
        }
    }

    /// Each branch with its offset. Spans count on past the end of `sql`, through each in turn.
    pub fn branches(&self) -> impl Iterator<Item = (u32, &Branch)> {
        let all = self.rendering.iter().flat_map(|it| &it.branches);
        all.scan(self.sql.len() as u32 + 1, |next, branch| {
            Some((std::mem::replace(next, *next + branch.sql.len() as u32 + 1), branch))
        })
    }

    pub fn branches_of(&self, kind: BranchKind) -> impl Iterator<Item = &Branch> {
        self.branches().map(|(_, it)| it).filter(move |it| it.kind == kind)
    }

    /// The SQL that a span is in, when that runs, and the span within it.
    pub fn locate(&self, span: Span) -> (&str, Option<&str>, Span) {
        match self.branches().take_while(|(offset, _)| *offset <= span.start).last() {
            Some((offset, Branch { sql, condition, .. })) => {
                let [start, end] = [span.start, span.end].map(|it| it.saturating_sub(offset));
                (sql, condition.as_deref(), Span { start, end })
            }
            None => {
                (&self.sql, self.rendering.as_ref().and_then(|it| it.condition.as_deref()), span)
            }
        }
    }

    /// Places a problem in `source_file` where the template has the same line, and otherwise in
    /// the file that the SQL came from.
    pub fn diagnostic(
        &self,
        code: DiagnosticCode,
        message: String,
        span: Span,
        source_file: Option<&str>,
    ) -> Diagnostic {
        let piece = self.pieces.iter().rfind(|piece| piece.offset <= span.start);
        let Some((piece, file)) = piece.and_then(|piece| Some((piece, piece.file.as_deref()?)))
        else {
            return Diagnostic { code, message, file: source_file.map(Into::into), excerpt: None };
        };
        let sql = self.sql.get(piece.offset as usize..).unwrap_or_default();
        let within = |offset: u32| offset.saturating_sub(piece.offset);
        let mut excerpt =
            text::excerpt(sql, Span { start: within(span.start), end: within(span.end) });
        if excerpt.line == 1 {
            excerpt.column += piece.characters_before;
        }
        excerpt.line += piece.lines_before;
        let mut file = file;
        if let (Some(source_file), Some(line)) = (source_file, self.source_line(&excerpt.text)) {
            (file, excerpt.line) = (source_file, line);
        }
        Diagnostic { code, message, file: Some(file.into()), excerpt: Some(excerpt) }
    }

    /// The number of the template's line with this text, if neither it nor the SQL has another.
    fn source_line(&self, text: &str) -> Option<u32> {
        let only_line = |haystack: &str| {
            let mut found = (1..).zip(haystack.lines()).filter(|(_, line)| *line == text);
            found.next().filter(|_| found.next().is_none()).map(|(number, _)| number)
        };
        only_line(&self.sql).and(only_line(self.source.as_deref()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(code: &Code, word: &str) -> (String, u32, u32) {
        let start = code.sql.find(word).unwrap();
        let span = Span::new(start, start + word.len());
        let found =
            code.diagnostic(DiagnosticCode::UnknownColumn, String::new(), span, Some("m.sql"));
        let excerpt = found.excerpt.unwrap();
        assert_eq!(excerpt.highlight.of(&excerpt.text), word);
        (found.file.unwrap(), excerpt.line, excerpt.column)
    }

    #[test]
    fn a_problem_is_placed_in_the_template_only_where_the_line_survived_compiling() {
        let mut code = Code::from_file("compiled.sql", "select\n  é, oops\nfrom db.t");
        code.source = Some("{{ config() }}\n\nselect\n  é, oops\nfrom {{ ref('t') }}".into());
        assert_eq!(place(&code, "oops"), ("m.sql".into(), 4, 6));
        assert_eq!(place(&code, "db.t"), ("compiled.sql".into(), 3, 6));
    }

    #[test]
    fn pieces_keep_their_own_files_and_lines() {
        let mut code = Code::from_file("a.sql", "select 1;\n");
        let later =
            Piece { file: Some("b.sql".into()), lines_before: 9, characters_before: 4, offset: 0 };
        code.append("select x,\ny", later);
        assert_eq!(place(&code, "x"), ("b.sql".into(), 10, 12));
        assert_eq!(place(&code, "y"), ("b.sql".into(), 11, 1));
    }
}
