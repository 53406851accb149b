//! Which nodes a term matches, before its graph operators.

use itertools::Itertools;
use lineage_core::{Node, NodeInfo, NodeKind, did_you_mean, nearest};
use rustc_hash::FxHashSet;

use super::names::{FqnPattern, unquoted};
use super::syntax::Term;
use super::wildcard::Wildcard;
use crate::fqn_index::is_versioned;
use crate::graph::NodeSet;
use crate::{Graph, QueryError};

const METHODS: [&str; 19] = [
    "fqn",
    "tag",
    "source",
    "path",
    "file",
    "package",
    "exposure",
    "metric",
    "semantic_model",
    "saved_query",
    "function",
    "group",
    "resource_type",
    "version",
    "config.materialized",
    "view",
    "explore",
    "dashboard",
    "look",
];

type Matches = Result<NodeSet, QueryError>;

impl<'a> Graph<'a> {
    /// Never empty: a term that matches nothing is most likely mistyped.
    pub(crate) fn matches(&self, term: &Term) -> Matches {
        let Some(method) = term.method else { return self.by_default(term.value) };
        let value = &unquoted(term.value);
        match method {
            "fqn" => {
                let pattern = FqnPattern::new(value);
                let found = self.nodes_where(|node| pattern.matches(&node.info));
                self.require(found, "model", value, labels)
            }
            "tag" => self.by_words("tag", value, |info| info.tags.iter().map(String::as_str)),
            "group" => self.by_words("group", value, |info| info.group.as_deref()),
            "package" if value == "this" => {
                let found = self.nodes_where(|node| node.info.package == node.project);
                self.require(found, "package", value, |info| [&*info.package])
            }
            "package" => self.by_words("package", value, |info| [&*info.package]),
            "config.materialized" => {
                self.by_words("materialization", value, |info| info.materialized.as_deref())
            }
            "resource_type" => self.by_words("resource type", value, |info| [info.kind.into_str()]),
            "file" => self.by_file(value),
            "path" => self.by_path(value),
            "source" => self.by_source(value),
            "exposure" => self.by_kind(NodeKind::Exposure, value),
            "metric" => self.by_kind(NodeKind::Metric, value),
            "semantic_model" => self.by_kind(NodeKind::SemanticModel, value),
            "saved_query" => self.by_kind(NodeKind::SavedQuery, value),
            "function" => self.by_kind(NodeKind::Function, value),
            "version" => self.by_version(value),
            "view" => self.in_bi_tool(NodeKind::Dataset, value),
            "explore" => self.in_bi_tool(NodeKind::Explore, value),
            "dashboard" => self.in_bi_tool(NodeKind::Dashboard, value),
            "look" => self.in_bi_tool(NodeKind::Chart, value),
            _ => Err(refuse(method, value)),
        }
    }

    pub(super) fn nodes_where(&self, fits: impl Fn(&'a Node) -> bool) -> NodeSet {
        self.lineage().node_ids().filter(|&node| fits(self.lineage().node(node))).collect()
    }

    /// `found`, or an error that suggests the nearest of every node's `words`.
    fn require<W: IntoIterator<Item = &'a str>>(
        &self,
        found: NodeSet,
        sought: &'static str,
        value: &str,
        words: impl Fn(&'a NodeInfo) -> W,
    ) -> Matches {
        if !found.is_empty() {
            return Ok(found);
        }
        let known: FxHashSet<_> = self.lineage().nodes().flat_map(|n| words(&n.info)).collect();
        let near = nearest(value, known);
        let mut hint = did_you_mean(value, near.iter().copied());
        // A package or a folder names many nodes, and is not followed by a column.
        let with_column =
            value.match_indices('.').rfind(|&(dot, _)| self.named(&value[..dot]).len() == 1);
        if let Some((dot, _)) = with_column {
            hint = format!("; for a column, use `-m {} -c {}`", &value[..dot], &value[dot + 1..]);
        } else if hint.is_empty() {
            hint = "; `lineage search WORDS` finds names".into();
        }
        let near = near.into_iter().map(Into::into).collect();
        Err(QueryError::NoMatch { sought, value: value.into(), hint, near })
    }

    fn by_default(&self, value: &str) -> Matches {
        let ending = value.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
        let as_file = if value.contains(['/', '\\']) {
            Some(self.by_path(&unquoted(value)))
        } else {
            matches!(ending.as_deref(), Some("sql" | "py" | "csv")).then(|| self.by_file(value))
        };
        let as_name = || self.require(self.named(value), "model, source or table", value, labels);
        match as_file {
            // A table can be called `raw.csv`.
            Some(matches) => matches.or_else(|error| as_name().map_err(|_| error)),
            None => as_name(),
        }
    }

    fn by_words<W: IntoIterator<Item = &'a str>>(
        &self,
        sought: &'static str,
        value: &str,
        words: impl Fn(&'a NodeInfo) -> W,
    ) -> Matches {
        let pattern = Wildcard::new(value);
        let found = self.nodes_where(|n| words(&n.info).into_iter().any(|w| pattern.matches(w)));
        self.require(found, sought, value, words)
    }

    fn by_file(&self, value: &str) -> Matches {
        self.by_words("file", value, |info| {
            let name = info.file.as_deref().and_then(|file| file.rsplit(['/', '\\']).next());
            let stem = name.and_then(|name| Some(name.rsplit_once('.')?.0));
            name.into_iter().chain(stem)
        })
    }

    fn by_path(&self, value: &str) -> Matches {
        let wanted = value.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).join("/");
        // `models/**` is the folder and all within it, as `models` is.
        let pattern = Wildcard::for_paths(wanted.strip_suffix("/**").unwrap_or(&wanted).into());
        let found = self.nodes_where(|node| {
            file_and_folders(&node.info)
                .any(|path| wanted.is_empty() || pattern.matches_path(&path.replace('\\', "/")))
        });
        self.require(found, "path", value, file_and_folders)
    }

    fn by_source(&self, value: &str) -> Matches {
        let patterns = match value.split('.').collect::<Vec<_>>()[..] {
            [source] => ["*", source, "*"],
            [source, table] => ["*", source, table],
            [package, source, table] => [package, source, table],
            _ => {
                let problem = "write SOURCE, SOURCE.TABLE or PACKAGE.SOURCE.TABLE";
                return Err(QueryError::Syntax { selector: format!("source:{value}"), problem });
            }
        };
        let [package, source, table] = patterns.map(Wildcard::new);
        let found = self.nodes_where(|Node { info, .. }| {
            source_name(info).is_some_and(|name| source.matches(name))
                && package.matches(&info.package)
                && table.matches(&info.name)
        });
        self.require(found, "source", value, |info| {
            source_name(info).into_iter().flat_map(|source| [source, &info.label])
        })
    }

    fn by_kind(&self, kind: NodeKind, value: &str) -> Matches {
        let (package, name) = value.split_once('.').unwrap_or(("*", value));
        let (package, name) = (Wildcard::new(package), Wildcard::new(name));
        let found = self.nodes_where(|Node { info, .. }| {
            info.kind == kind && package.matches(&info.package) && name.matches(&info.name)
        });
        self.require(found, kind.into_str(), value, |info| {
            (info.kind == kind).then_some(&*info.name)
        })
    }

    /// Finds a node by its name or title, or by its id without the kind.
    fn in_bi_tool(&self, kind: NodeKind, value: &str) -> Matches {
        self.by_words(kind.into_str(), value, |info| {
            let id = info.id.split_once('.').map_or("", |(_, id)| id);
            (info.kind == kind).then_some([&*info.name, id]).into_iter().flatten()
        })
    }

    fn by_version(&self, value: &str) -> Matches {
        let selector = format!("version:{value}");
        match value {
            "none" => {
                let found = self.nodes_where(|Node { info, .. }| {
                    info.kind == NodeKind::Model && !is_versioned(info)
                });
                self.require(found, "version", value, |_| None)
            }
            "latest" | "prerelease" | "old" => {
                let reason = "the store does not record which version is the latest";
                Err(QueryError::Unsupported { selector, reason })
            }
            _ => {
                let problem = "a version is `latest`, `prerelease`, `old` or `none`";
                Err(QueryError::Syntax { selector, problem })
            }
        }
    }
}

/// Names worth suggesting. Tests are named after their models and would crowd those out.
fn labels(info: &NodeInfo) -> impl Iterator<Item = &str> {
    (info.kind != NodeKind::Test).then_some([&*info.label, &*info.name]).into_iter().flatten()
}

fn source_name(info: &NodeInfo) -> Option<&str> {
    let [.., source, _] = &info.fqn[..] else { return None };
    (info.kind == NodeKind::Source).then_some(source)
}

fn file_and_folders(info: &NodeInfo) -> impl Iterator<Item = &str> {
    std::iter::successors(info.file.as_deref(), |path| Some(path.rsplit_once(['/', '\\'])?.0))
}

fn refuse(method: &str, value: &str) -> QueryError {
    let mut hint = did_you_mean(method, METHODS);
    let reason = match method.split('.').next().unwrap_or_default() {
        "state" | "result" | "source_status" => "it needs the artifacts of another dbt run",
        "selector" => "selectors.yml is not read",
        "config" if hint.is_empty() => "`materialized` is the only config that can be selected",
        "access" | "test_name" | "test_type" | "saved_query" | "unit_test" => {
            "the store does not record it"
        }
        _ => {
            if hint.is_empty() {
                hint = format!("; the methods are {}", METHODS.join(", "));
            }
            return QueryError::UnknownMethod { method: method.into(), hint };
        }
    };
    QueryError::Unsupported { selector: format!("{method}:{value}"), reason }
}
