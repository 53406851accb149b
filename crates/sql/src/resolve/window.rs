//! OVER clauses and named windows.

use lineage_core::DiagnosticCode;
use sqlparser::ast::{
    Ident, NamedWindowDefinition, NamedWindowExpr, WindowFrame, WindowFrameBound, WindowSpec,
    WindowType,
};

use super::{Deps, Resolver, Scope, Step};
use crate::syntax::{byte_span, sort_keys};

impl<'a> Resolver<'a> {
    /// Adds what a window steers by, and says whether it is sorted.
    pub fn window(
        &mut self,
        window: &'a WindowType,
        scope: &Scope,
        step: Step,
        deps: &mut Deps,
    ) -> bool {
        let (mut base, mut is_sorted) = match window {
            WindowType::NamedWindow(name) => (Some(name), false),
            WindowType::WindowSpec(spec) => self.window_spec(spec, scope, step, deps),
        };
        // Taken away meanwhile, so that windows that name each other cannot loop.
        let windows = std::mem::take(&mut self.block.windows);
        for _ in 0..=windows.len() {
            let Some(name) = base else { break };
            let wanted = self.name(name);
            let position = windows.iter().position(|window| self.name(&window.0) == wanted);
            position.into_iter().for_each(|it| self.track_local(name, ("window", it)));
            let found = position.map(|it| &windows[it]);
            base = match found.map(|NamedWindowDefinition(_, definition)| definition) {
                Some(NamedWindowExpr::NamedWindow(other)) => Some(other),
                Some(NamedWindowExpr::WindowSpec(spec)) => {
                    let (other, sorts) = self.window_spec(spec, scope, step, deps);
                    is_sorted |= sorts;
                    other
                }
                None => {
                    let message = format!("there is no window `{}` here", name.value);
                    self.report(DiagnosticCode::UnknownColumn, message, byte_span(name.span));
                    None
                }
            };
        }
        self.block.windows = windows;
        is_sorted
    }

    /// Gives the window that this one builds on, and whether it sorts.
    pub fn window_spec(
        &mut self,
        spec: &'a WindowSpec,
        scope: &Scope,
        step: Step,
        deps: &mut Deps,
    ) -> (Option<&'a Ident>, bool) {
        let WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
        let bounds =
            window_frame.iter().flat_map(|WindowFrame { units: _, start_bound, end_bound }| {
                std::iter::once(start_bound).chain(end_bound)
            });
        let distances = bounds.filter_map(|bound| match bound {
            WindowFrameBound::CurrentRow => None,
            WindowFrameBound::Preceding(distance) | WindowFrameBound::Following(distance) => {
                distance.as_deref()
            }
        });
        let keys = partition_by.iter().chain(sort_keys(order_by));
        self.gather(keys.chain(distances), scope, step, deps);
        (window_name.as_ref(), !order_by.is_empty())
    }
}
