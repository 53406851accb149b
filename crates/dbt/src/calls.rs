//! What a node's Jinja reaches beyond its own text: macros, `meta` and `graph`.

use itertools::Itertools;
use lineage_core::{Definition, KeepReason, Mention, NodeKind};
use lineage_template::approximate_sql::ApproximateSql;

use crate::hooks::{self, with_texts};
use crate::info::package;
use crate::macros::Macros;
use crate::marks::Marker;
use crate::meta;
use crate::nodes::{Node, Nodes};

/// The macros that one node calls.
pub(crate) struct Calls<'a> {
    by_template: Vec<&'a str>,
    /// See [`hooks::script`].
    script: String,
    by_script: Vec<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn new(node: &Node, macros: &Macros<'a>) -> Self {
        let script = hooks::script(node);
        Self { by_template: macros.called_by(node), by_script: macros.called_in(&script), script }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a str> {
        self.by_template.iter().chain(&self.by_script).copied()
    }
}

pub(crate) fn add_to<'a>(
    definition: &mut Definition,
    (node, nodes): (&Node, &Nodes),
    calls: &Calls<'a>,
    marker: &Marker<'_, 'a>,
) {
    let (macros, Calls { by_template: called, script, by_script }) = (marker.macros, calls);
    if node.kind == NodeKind::Operation {
        return hooks::add_to(definition, (node, nodes), macros, (script, called));
    }
    hooks::add_to(definition, (node, nodes), macros, (script, by_script));
    let all = Vec::from_iter(calls.all().sorted_unstable().dedup());
    definition.build.calls = macros.marks(&all);
    let run = [by_script.clone(), macros.builders_of(node)].concat();
    definition.build.macros = macros.hidden(node, called, &run);
    definition.build.marks = Some(marker.of_node(node, called, &definition.build.macros));
    definition.mentions.extend(through_graph(definition, node, called, macros));
    let own = definition.build.macros.iter().map(|it| &*it.template);
    definition.build.meta = meta::read_by(node, own.chain([&**script]).chain(node.raw.template()));
}

/// A table whose name is taken from `graph` is no parent, so only dbt's SQL says which it is.
fn through_graph<'a>(
    definition: &Definition,
    node: &Node,
    called: &[&'a str],
    macros: &Macros<'a>,
) -> Option<Mention> {
    definition
        .template
        .as_ref()
        .filter(|it| it.reads_graph && it.frame.is_some() && node.kind != NodeKind::Test)?;
    let text = with_texts(node.raw.template()?, &macros.own(called, package(node)));
    // A template with no query of its own may hand the parts of a name to a package's macro.
    let names_tables = ApproximateSql::new(&text).has_computed_table()
        || ["relation_name", "alias", "identifier", "schema"].iter().any(|it| text.contains(it));
    names_tables
        .then(|| Mention::new(KeepReason::UncompiledJinja, Mention::GRAPH, text, Vec::new()))
}
