//! MATCH_RECOGNIZE.

use lineage_core::Subtype;
use sqlparser::ast::{
    Expr, Ident, MatchRecognizePattern as Pattern, MatchRecognizeSymbol as Symbol, Measure,
    OrderByExpr, RowsPerMatch, SymbolDefinition,
};

use super::Resolver;
use super::query::sort_keys;
use super::relation::Relation;
use super::scope::{Range, Scope, Tables};
use super::value::Step;

pub(super) struct Clauses<'a> {
    pub partition_by: &'a [Expr],
    pub order_by: &'a [OrderByExpr],
    pub measures: &'a [Measure],
    pub rows_per_match: Option<&'a RowsPerMatch>,
    pub pattern: &'a Pattern,
    pub symbols: &'a [SymbolDefinition],
}

impl<'a> Resolver<'a> {
    /// The keys and the definitions decide which matches there are, and so which rows.
    pub(super) fn match_recognize(
        &mut self,
        mut input: Tables,
        clauses: &Clauses<'a>,
        outer: &Scope,
    ) -> Relation {
        let all = std::rc::Rc::new(self.star_of(&input, self.block.anchor));
        // Each symbol is another name for the input.
        for symbol in symbols_of(clauses.pattern) {
            input.ranges.push(Range {
                needs_qualifier: true,
                ..Range::new(vec![self.rules.name(symbol)], all.clone())
            });
        }
        let mut rows = std::mem::take(&mut input.rows);
        let scope = outer.with_tables(&input);
        let mut result = Relation::default();
        clauses.partition_by.iter().for_each(|key| result.append(self.item(key, &[], &scope)));
        rows.extend(result.poured(Step::rows(Subtype::GroupBy)));
        self.pour(sort_keys(clauses.order_by), &scope, Step::rows(Subtype::Sort), &mut rows);
        let definitions =
            clauses.symbols.iter().map(|SymbolDefinition { symbol: _, definition }| definition);
        self.pour(definitions, &scope, Step::rows(Subtype::Filter), &mut rows);
        if let Some(RowsPerMatch::AllRows(_)) = clauses.rows_per_match {
            result = Relation::clone(&all);
        }
        for Measure { expr, alias } in clauses.measures {
            result.append(self.item(expr, std::slice::from_ref(alias), &scope));
        }
        result.rows = rows;
        result
    }
}

fn symbols_of(pattern: &Pattern) -> Vec<&Ident> {
    let (mut symbols, mut waiting) = (Vec::new(), vec![pattern]);
    while let Some(pattern) = waiting.pop() {
        match pattern {
            Pattern::Symbol(symbol) | Pattern::Exclude(symbol) => symbols.push(symbol),
            Pattern::Permute(several) => symbols.extend(several),
            Pattern::Concat(parts) | Pattern::Alternation(parts) => waiting.extend(parts),
            Pattern::Group(inner) | Pattern::Repetition(inner, _) => waiting.push(inner),
        }
    }
    let names = symbols.into_iter().filter_map(|symbol| match symbol {
        Symbol::Named(name) => Some(name),
        Symbol::Start | Symbol::End => None,
    });
    names.collect()
}
