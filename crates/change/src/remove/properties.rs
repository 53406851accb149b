//! Deletes what one of dbt's YAML files says of the models, columns and tests that go.

use lineage_core::{ManualReason, NodeId, NodeKind, Span};
use lineage_dbt::PROJECT_FILE;
use lineage_edit::yaml::{File, Node};
use lineage_edit::{has_word, shifted, tidied};
use lineage_graph::Place;
use lineage_sql::Name;
use lineage_template::quoted_strings;
use rustc_hash::FxHashMap;

use super::job::{Job, Round, of_node};
use super::left::Left;
use super::shared::without;
use super::tables::without_columns;
use crate::own_files::OwnFile;

/// What goes from one project, by the names that YAML has for it.
pub(super) struct Gone<'a> {
    job: &'a Job<'a>,
    round: &'a Round<'a>,
    /// A source is under its label, such as `shop.orders`.
    nodes: FxHashMap<&'a str, Vec<NodeId>>,
    tests_by_file: FxHashMap<&'a str, Vec<NodeId>>,
}

#[derive(Default)]
pub(super) struct Pruned {
    /// These are yet to be tidied, and the others are not to be.
    pub spans: Vec<Span>,
    pub exact: Vec<(Span, &'static str)>,
    pub is_emptied: bool,
    pub tests: Vec<NodeId>,
    pub refused: Vec<(Place, Left)>,
}

struct Pruner<'a> {
    gone: &'a Gone<'a>,
    text: &'a str,
    file: &'a File,
    tests: &'a [NodeId],
    /// All that its edits are for.
    causes: Vec<Place>,
    pruned: Pruned,
}

impl<'a> Gone<'a> {
    pub fn new(job: &'a Job<'a>, round: &'a Round<'a>, project: &str) -> Self {
        let mut gone =
            Self { job, round, nodes: Default::default(), tests_by_file: Default::default() };
        for node in round.gone.iter().map(|it| it.node).filter(|&it| job.project_of(it) == project)
        {
            let info = job.info(node);
            let namesakes = gone
                .nodes
                .entry(if info.kind == NodeKind::Source { &info.label } else { &info.name })
                .or_default();
            namesakes.extend((namesakes.last() != Some(&node)).then_some(node));
        }
        for &test in round.tests.keys().filter(|&&it| job.project_of(it) == project) {
            gone.tests_by_file
                .entry(job.info(test).file.as_deref().unwrap_or_default())
                .or_default()
                .push(test);
        }
        gone
    }

    fn called(&self, name: &str) -> &[NodeId] {
        self.nodes.get(name).map_or(&[], |it| it)
    }

    fn whole(&self, name: &str) -> Option<Place> {
        self.called(name).iter().map(|&it| Place::whole(it)).find(|it| self.round.gone.contains(it))
    }

    fn singular_test(&self, name: &str) -> Option<Place> {
        let test =
            self.tests_by_file.values().flatten().find(|&&it| self.job.info(it).name == name)?;
        self.round.tests[test].first().copied()
    }

    /// `column` may be quoted, or be the path of a field.
    fn column(&self, name: &str, column: &str) -> Option<Place> {
        let path =
            Vec::from_iter(column.split('.').map(|it| Name::new(it.trim_matches(['"', '`']))));
        self.called(name)
            .iter()
            .flat_map(|&it| self.job.along(it, &path))
            .find(|it| self.round.gone.contains(it))
    }

    fn named_in(&self, name: &str, text: &str) -> Vec<Place> {
        let places = self.called(name).iter().flat_map(|&it| of_node(&self.round.gone, it));
        places.filter(|&it| has_word(text, self.job.name(it))).collect()
    }
}

pub(super) fn prune(
    gone: &Gone,
    name: &str,
    OwnFile { text, is_editable, .. }: &OwnFile,
) -> Pruned {
    let refusal = |places: Vec<Place>, reason: &str| {
        let left = Left { kind: ManualReason::Unresolved, reason: reason.into(), location: None };
        Pruned {
            refused: places.into_iter().map(|it| (it, left.clone())).collect(),
            ..Pruned::default()
        }
    };
    let Ok(file) = File::parse(text) else {
        let named = gone
            .nodes
            .keys()
            .filter(|it| has_word(text, it))
            .flat_map(|it| gone.named_in(it, text));
        return refusal(named.collect(), "a YAML file that names it could not be read");
    };
    let Some(root) = file.documents.first() else { return Pruned::default() };
    let tests = gone.tests_by_file.get(name).map_or(&[][..], |it| it);
    let mut pruner =
        Pruner { gone, text, file: &file, tests, causes: Vec::new(), pruned: Pruned::default() };
    for section in ["models", "seeds", "snapshots"] {
        match name {
            PROJECT_FILE => root
                .get(section)
                .into_iter()
                .flat_map(Node::entries)
                .for_each(|(_, package)| pruner.folder(package)),
            _ => {
                pruner.members(root, section, |it, _, entry| it.entry(entry, entry.text_at("name")))
            }
        }
    }
    for source in root.list_at("sources") {
        source.list_at("tables").for_each(|it| {
            _ = pruner.entry(it, &format!("{}.{}", source.text_at("name"), it.text_at("name")))
        });
    }
    for section in ["tests", "data_tests"].into_iter().filter(|_| name != PROJECT_FILE) {
        pruner.members(root, section, |_, _, entry| gone.singular_test(entry.text_at("name")));
    }
    pruner.members(root, "unit_tests", |it, _, test| it.unit_test(test));
    let Pruner { causes, mut pruned, .. } = pruner;
    if causes.is_empty() {
        return pruned;
    }
    let edited = without(text, &tidied(text, pruned.spans.clone(), "#"));
    match File::parse(&edited).ok().filter(|_| *is_editable) {
        Some(after) => {
            let mut keys =
                after.documents.iter().flat_map(Node::entries).map(|(key, _)| key.text());
            pruned.is_emptied = keys.all(|it| it == "version") && !edited.contains('#');
        }
        None => {
            return refusal(
                causes,
                "its YAML file is not UTF-8, or is laid out in a way that cannot be edited",
            );
        }
    }
    pruned
}

impl Pruner<'_> {
    fn refuse(
        &mut self,
        places: impl IntoIterator<Item = Place>,
        kind: ManualReason,
        reason: &str,
    ) {
        self.pruned.refused.extend(
            places.into_iter().map(|it| (it, Left { kind, reason: reason.into(), location: None })),
        );
    }

    /// Deletes each member of a list or a mapping for which `cause` gives a place. If that is all of
    /// them, it deletes none, and gives those places.
    fn delete(
        &mut self,
        holder: &Node,
        mut cause: impl FnMut(&mut Self, &Node, &Node) -> Option<Place>,
    ) -> Vec<Place> {
        let members = holder.entries().chain(holder.list_items().iter().map(|it| (it, it)));
        let causes = Vec::from_iter(members.map(|(key, value)| cause(self, key, value)));
        let places = Vec::from_iter(causes.iter().flatten().copied());
        if places.len() < causes.len() {
            self.cut(holder, |at| causes[at].is_some(), places);
            return Vec::new();
        }
        places
    }

    fn cut(&mut self, holder: &Node, is_deleted: impl Fn(usize) -> bool, places: Vec<Place>) {
        match (!places.is_empty()).then(|| self.file.without(self.text, holder, is_deleted)) {
            None => {}
            Some(None) => self.refuse(
                places,
                ManualReason::SharedText,
                "the YAML that names it is reused through an anchor and alias",
            ),
            Some(Some(spans)) => {
                self.pruned.spans.extend(spans);
                self.causes.extend(places);
            }
        }
    }

    /// Likewise for what is under a key, which goes too if nothing is left there.
    fn members(
        &mut self,
        holder: &Node,
        key: &str,
        cause: impl FnMut(&mut Self, &Node, &Node) -> Option<Place>,
    ) {
        let Some(members) = holder.get(key) else { return };
        let places = self.delete(members, cause);
        match holder.entries().position(|(own, _)| own.text() == key) {
            Some(position) => self.cut(holder, |at| at == position, places),
            None => self.refuse(
                places,
                ManualReason::SharedText,
                "the YAML that names it is reused through an anchor and alias",
            ),
        }
    }

    /// It gives the node, if the whole entry is to go.
    fn entry(&mut self, entry: &Node, name: &str) -> Option<Place> {
        let gone = self.gone;
        if entry.get("versions").is_some() {
            let places = gone.named_in(name, entry.span.of(self.text));
            self.refuse(
                places,
                ManualReason::SharedText,
                "the model's versions share the YAML that names it",
            );
        }
        self.data_tests(entry, name, "");
        self.members(entry, "columns", |it, _, column| {
            it.data_tests(column, name, column.text_at("name"));
            gone.column(name, column.text_at("name"))
        });
        let places = entry.get("config").map(|it| self.settings(it, name)).unwrap_or_default();
        let position = entry.entries().position(|(key, _)| key.text() == "config");
        self.cut(entry, |at| Some(at) == position, places);
        gone.whole(name)
    }

    /// It gives some places if nothing is left of the settings.
    fn settings(&mut self, settings: &Node, name: &str) -> Vec<Place> {
        self.delete(settings, |it, key, types| {
            let gone = it.gone;
            let is_of_types = key.text().trim_start_matches('+') == "column_types";
            is_of_types
                .then(|| it.delete(types, |_, column, _| gone.column(name, column.text())).pop())?
        })
    }

    /// In dbt_project.yml, settings are nested under the names of folders and models.
    fn folder(&mut self, folder: &Node) {
        let places = self.delete(folder, |it, key, value| {
            let is_leaf = value
                .entries()
                .all(|(key, value)| key.text().starts_with('+') || !value.is_mapping());
            if !key.text().starts_with('+') && !is_leaf {
                it.folder(value);
            }
            // A folder may have the name of a model.
            let is_file = |place: &Place| {
                !it.gone
                    .job
                    .lineage()
                    .nodes()
                    .any(|it| it.info.fqn.iter().rev().skip(1).any(|it| it == key.text()))
                    && place.column.is_none()
            };
            it.gone
                .whole(key.text())
                .filter(is_file)
                .or_else(|| it.settings(value, key.text()).pop())
        });
        // An empty folder is valid, and dbt only warns of it.
        self.cut(folder, |_| true, places);
    }

    fn data_tests(&mut self, holder: &Node, model: &str, column: &str) {
        let (job, round, tests) = (self.gone.job, self.gone.round, self.tests);
        let plain = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
        for key in ["tests", "data_tests"].into_iter().filter(|_| !tests.is_empty()) {
            self.members(holder, key, |it, _, test| {
                let (kind, body) = test
                    .entries()
                    .next()
                    .filter(|_| test.get("test_name").is_none())
                    .map_or((test.get("test_name").unwrap_or(test), test), |it| it);
                // dbt names a test after its kind, its model and its arguments, unless the entry does.
                let start = plain(&format!("{}{model}", kind.text().rsplit('.').next()?));
                let is_it = |name: &str| match body.text_at("name") {
                    "" => plain(name).contains(&start) && plain(name).contains(&plain(column)),
                    own => own == name,
                };
                let texts = Vec::from_iter(
                    body.scalars().into_iter().map(|(_, it)| it.text()).chain([column]),
                );
                let is_named = |place: &&Place| {
                    it.gone.whole(model) == Some(**place)
                        || texts.iter().any(|it| has_word(it, job.name(**place)))
                };
                let is_own = |node: NodeId| {
                    job.workspace.graph().parents(node).any(|it| {
                        [&job.info(it.parent).name, &job.info(it.parent).label]
                            .iter()
                            .any(|it| *it == model)
                    })
                };
                let arguments = |node: NodeId| {
                    job.workspace
                        .definition(node)
                        .and_then(|it| it.build.test_arguments.as_deref())
                        .unwrap_or_default()
                };
                let is_long = |name: &str| {
                    name.len() > 32 && name.ends_with(|it: char| it.is_ascii_hexdigit())
                };
                let found = tests.iter().copied().filter(|&node| {
                    let name = &job.info(node).name;
                    is_own(node)
                        && (is_it(name)
                            || (is_long(name)
                                && plain(name).starts_with(&start[..start.len().min(20)])
                                && has_word(arguments(node), column)))
                });
                let found =
                    Vec::from_iter(found.filter_map(|node| {
                        Some((node, *round.tests[&node].iter().find(is_named)?))
                    }));
                it.pruned.tests.extend(found.iter().map(|(node, _)| *node));
                found.first().map(|(_, place)| *place)
            });
        }
    }

    /// It gives the model, if the whole test is to go.
    fn unit_test(&mut self, test: &Node) -> Option<Place> {
        let (gone, model) = (self.gone, test.text_at("model"));
        let (expected, is_csv) = test
            .get("expect")
            .map(|it| (it.get("rows"), it.text_at("format") == "csv"))
            .unwrap_or_default();
        let keys = expected
            .into_iter()
            .flat_map(Node::list_items)
            .flat_map(Node::entries)
            .map(|(key, _)| key.text());
        let header =
            expected.filter(|_| is_csv).and_then(|it| it.text().trim_start().lines().next());
        // A test that expects only columns that go has nothing left to check.
        let checked = keys
            .chain(header.into_iter().flat_map(|it| it.split(',')))
            .map(|it| gone.column(model, it.trim()));
        let only_those = checked.collect::<Option<Vec<_>>>().and_then(|it| it.first().copied());
        gone.whole(model).or(only_those).or_else(|| {
            self.members(test, "given", |it, _, given| {
                let (call, names) = (
                    given.text_at("input"),
                    Vec::from_iter(quoted_strings(given.text_at("input"))),
                );
                let name = if call.contains("source(") {
                    names.join(".")
                } else {
                    (*names.last().unwrap_or(&model)).into()
                };
                gone.whole(&name).or_else(|| it.fixture(given, &name))
            });
            self.fixture(test.get("expect")?, model)
        })
    }

    fn fixture(&mut self, fixture: &Node, name: &str) -> Option<Place> {
        let gone = self.gone;
        if fixture.get("fixture").is_some() {
            let places = gone.called(name).iter().flat_map(|&it| of_node(&gone.round.gone, it));
            let is_listed = |place: &Place| {
                let rows = gone
                    .job
                    .workspace
                    .definition(place.node)
                    .into_iter()
                    .flat_map(|it| &it.build.unit_tests);
                rows.flat_map(|it| &it.columns)
                    .any(|it| it.eq_ignore_ascii_case(gone.job.name(*place)))
            };
            self.refuse(
                Vec::from_iter(places.filter(is_listed)),
                ManualReason::Needed,
                "a unit test's fixture file includes it",
            );
        }
        let rows = fixture.get("rows")?;
        for row in rows.list_items() {
            let places = self.delete(row, |_, column, _| gone.column(name, column.text()));
            let end =
                row.entries().last().filter(|_| !places.is_empty()).map(|(_, it)| it.span.end);
            let span = end.map(|end| {
                if self.text[row.span.start as usize..].starts_with('{') {
                    row.span
                } else {
                    Span { end, ..row.span }
                }
            });
            self.pruned.exact.extend(span.map(|it| (it, "{}")));
            self.causes.extend(places);
        }
        let (written, places) = (rows.span.of(self.text), gone.named_in(name, rows.text()));
        let is_csv = fixture.text_at("format") == "csv"
            && !written.starts_with(['"', '\''])
            && !rows.is_alias;
        match without_columns(written, true, &|it| gone.column(name, it.as_str()).is_some())
            .filter(|_| is_csv)
        {
            Some((_, spans)) => self
                .pruned
                .exact
                .extend(spans.into_iter().map(|it| (shifted(it, rows.span.start), ""))),
            None => self.refuse(
                places,
                ManualReason::Needed,
                "a unit test's fixture includes it, and is written in SQL or has no other column",
            ),
        }
        None
    }
}
