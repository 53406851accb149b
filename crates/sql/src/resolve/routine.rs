//! All that a function or procedure reads, whatever it is called with.

use lineage_core::{DiagnosticCode, Subtype, TableName};

use super::{Call, Relation, Resolver, Scope, Step};
use crate::syntax::FunctionBody;

impl Resolver<'_> {
    /// It has no columns, and its rows depend on all that is read. None if no body can be read.
    pub fn routine(&mut self, name: &TableName) -> Option<Relation> {
        let mut has_body = self.session.written.len() + self.tables.reads.len() > 0;
        let (mut is_unreadable, scope) = (false, Scope::default());
        let overloads = self.session.functions.iter().filter(|(own, _)| own.may_be(name));
        for function in Vec::from_iter(overloads.map(|&(_, function)| function)) {
            let definition = match function {
                Ok(definition) => definition,
                Err(error) => {
                    is_unreadable = true;
                    self.report(error.code, &error.message, error.span);
                    continue;
                }
            };
            has_body = true;
            self.within_function(definition, &Call::default(), &scope, |resolver, scope| {
                let relation = match &definition.body {
                    Some(FunctionBody::Table(query)) => resolver.query(query, scope),
                    Some(FunctionBody::Scalar(expr)) => {
                        Relation::from_rows(resolver.deps_of([&**expr], scope, Step::IDENTITY))
                    }
                    None => return,
                };
                relation.open.iter().for_each(|open| resolver.report_unlisted(open));
                resolver.note_read(&relation);
            });
        }
        for effects in &self.script.effects {
            let Some(own) = effects.routine().filter(|own| own.name.may_be(name)) else { continue };
            if effects.survey.is_vague {
                self.unsupported("SQL in a string", effects.span);
            }
            if is_unreadable || effects.survey.is_vague {
                let home = self.home_of(&own.name, false);
                let outer = std::mem::replace(&mut self.session.home, home);
                self.read_tables_in_strings(&effects.survey.tables);
                self.session.home = outer;
            }
        }
        // Procedural code is valid although we cannot read it, so it is treated like a Python model.
        for error in &mut self.diagnostics {
            if error.code == DiagnosticCode::UnsupportedSyntax {
                error.code = DiagnosticCode::NotSql;
            }
        }
        let mut needed = self.session.all_read.take().unwrap_or_default();
        needed.extend(self.named.iter().chain(&self.pinned));
        needed.iter_mut().for_each(|dep| dep.step = Step::FILTER);
        let read_count = needed.len();
        // A write fails without the columns that it fills. Their subtype tells them from reads.
        for written in self.session.written.iter().filter(|it| !it.defines_columns) {
            let table = self.table_at(written.table);
            let filled = written.relation.columns().iter();
            for position in filled.filter_map(|column| table.first(&column.name, false)) {
                needed.extend(&table.columns()[position].value.deps);
            }
        }
        needed
            .iter_mut()
            .skip(read_count)
            .for_each(|dep| dep.step = Step::rows(Subtype::Transformation));
        (has_body || !is_unreadable).then(|| Relation::from_rows(needed))
    }

    /// Code that is not resolved may still read a view that nothing describes.
    pub fn read_tables_in_strings(&mut self, names: &[TableName]) {
        for name in names {
            if self.session.temporary(name).is_none() {
                for position in self.table_positions(name, None) {
                    self.tables.reads[position].takes_rows = true;
                }
            }
        }
    }
}
