//! One snapshot, ready for questions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use lineage_analysis::digest::Digest;
use lineage_analysis::stale::Inputs;
use lineage_analysis::tags::{Inheritance, column_tags};
use lineage_analysis::usage::Selection;
use lineage_analysis::{AnalysisError, DEFAULT_DAYS, LogQuery, LogSettings, Logs};
use lineage_change::Checkout;
use lineage_core::history::History;
use lineage_core::usage::Day;
use lineage_core::{Definition, Lineage, LoadError, Project};
use lineage_engine::{DefinitionStore, Workspace};
use lineage_graph::{Graph, TraceRequest};
use lineage_report::explorer::ExplorerContext;
use lineage_search::{Index, UsageFacts};
use lineage_store::{DefinitionReader, Excerpt, Outdated, Snapshot, Store, outdated, unread_files};
use once_cell::sync::OnceCell;

use crate::{Error, Reads};

/// Parquet gives a whole graph as quickly as the index gives one in so many of its nodes.
const EXCERPT_SHARE: usize = 8;
/// A graph with a smaller share than this loads at once, and needs no index.
const FEWEST_IN_EXCERPT: usize = 64;
const SEARCH_CACHE: &str = "search";

/// What holds for every question, from `lineage.toml` and the flags of every command.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub days: Option<u32>,
    pub as_of: Option<Day>,
    /// A last day that was given for this run, where `as_of` may have been forgotten in a file.
    pub chosen_as_of: Option<Day>,
    pub logs: LogSettings,
    pub keep: Vec<String>,
    pub ignore_users: Vec<String>,
    pub anonymizes: bool,
    pub checkout: Checkout,
    /// A file is shown from the first of these folders that it is under.
    pub bases: Vec<PathBuf>,
}

pub struct Session {
    pub store: Store,
    pub snapshot: Snapshot,
    pub options: Options,
    /// It was asked for by its number or date, and is not just the newest.
    pub is_chosen: bool,
    pub workspace: Workspace,
    /// Each of these is made once however many threads ask, and tried again if making it fails.
    digest: OnceCell<Option<Digest>>,
    index: OnceCell<Index>,
    tags: OnceCell<Vec<Inheritance>>,
}

struct StoredDefinitions {
    snapshot: Snapshot,
    /// They are keyed by the project's name.
    readers: BTreeMap<String, OnceCell<DefinitionReader>>,
}

impl DefinitionStore for StoredDefinitions {
    fn definitions(&self, project: &str, ids: &[&str]) -> Result<Vec<Definition>, LoadError> {
        let Some(reader) = self.readers.get(project) else { return Ok(Vec::new()) };
        Ok(reader.get_or_try_init(|| self.snapshot.definition_reader(project))?.get(ids)?)
    }

    fn whole_project(&self, name: &str) -> Result<Project, LoadError> {
        Ok(self.snapshot.project(name)?)
    }

    fn templates(&self, project: &str) -> Result<Option<lineage_core::Templates>, LoadError> {
        Ok(self.snapshot.templates(project)?)
    }
}

impl Session {
    pub fn load(store: &Store, snapshot: Snapshot, options: &Options) -> Result<Self, Error> {
        Ok(Self::with_lineage(store, snapshot.lineage()?, snapshot, options))
    }

    /// Loads only what this trace needs, where the store's index can tell. It answers nothing else.
    pub fn for_trace(
        store: &Store,
        snapshot: Snapshot,
        options: &Options,
        request: &TraceRequest,
    ) -> Result<Self, Error> {
        let most = snapshot.counts().nodes / EXCERPT_SHARE;
        let parts = request.neighbourhoods().filter(|_| most >= FEWEST_IN_EXCERPT);
        let excerpt = parts.map_or(Excerpt::TooLarge, |it| snapshot.excerpt(&it, most));
        let lineage = match excerpt {
            // Only the whole graph can suggest what a mistyped name was meant to be.
            Excerpt::Found(part) if Graph::new(&part).can_trace(request) => *part,
            Excerpt::Found(_) | Excerpt::TooLarge => snapshot.lineage()?,
            Excerpt::NoIndex => {
                let whole = snapshot.lineage()?;
                snapshot.index_graph(&whole);
                whole
            }
        };
        Ok(Self::with_lineage(store, lineage, snapshot, options))
    }

    /// `moment` is a snapshot's number, a date, or `latest`.
    pub fn at(store: &Store, moment: &str, options: &Options) -> Result<Self, Error> {
        Ok(Self { is_chosen: true, ..Self::load(store, store.at(moment)?, options)? })
    }

    /// Takes a graph that is already in memory, such as one that was just published.
    pub fn with_lineage(
        store: &Store,
        lineage: Lineage,
        snapshot: Snapshot,
        options: &Options,
    ) -> Self {
        let readers =
            snapshot.projects().iter().map(|it| (it.name.clone(), OnceCell::new())).collect();
        let definitions = Box::new(StoredDefinitions { snapshot: snapshot.clone(), readers });
        Self {
            workspace: Workspace::open(lineage, snapshot.projects().to_vec(), definitions),
            store: store.clone(),
            snapshot,
            options: options.clone(),
            is_chosen: false,
            digest: OnceCell::new(),
            index: OnceCell::new(),
            tags: OnceCell::new(),
        }
    }

    pub fn lineage(&self) -> &Lineage {
        self.workspace.lineage()
    }

    pub fn graph(&self) -> &Graph<'_> {
        self.workspace.graph()
    }

    pub fn logs(&self) -> Result<Logs<'_>, Error> {
        let snapshot = &self.snapshot;
        let (coverage, ingested) =
            (snapshot.coverage()?, Day::at(snapshot.created()).unwrap_or_default());
        Ok(Logs {
            history: if coverage.is_empty() { History::default() } else { snapshot.history()? },
            coverage,
            periods: snapshot.usage_periods(),
            left_out: snapshot.left_out()?,
            ingested,
            today: Day::at(Timestamp::now()).filter(|_| !self.is_chosen).unwrap_or(ingested),
            load: Box::new(|days| Ok(snapshot.usage_period(days)?)),
            dbt_build_days: snapshot.dbt_build_days(),
            load_dbt_builds: Box::new(|day| Ok(snapshot.dbt_builds(day)?)),
        })
    }

    /// A sentence on an input that has changed since the ingest. A snapshot that was chosen with
    /// `--at` answers for its own time, so it has none.
    pub fn outdated(&self) -> Result<Option<String>, Error> {
        if self.is_chosen {
            return Ok(None);
        }
        let found = outdated(self.snapshot.projects(), &self.snapshot.listings()?);
        Ok(found.map(|it| self.sentence_on(&it)))
    }

    /// What a verdict says of inputs that have changed, and of files that may be unread logs.
    pub fn notes_on_inputs(&self) -> Result<Vec<String>, Error> {
        let (mut notes, snapshot) = (Vec::from_iter(self.outdated()?), &self.snapshot);
        if self.is_chosen {
            return Ok(notes);
        }
        let unread =
            unread_files(snapshot.projects(), &snapshot.listings()?, &snapshot.seen_files()?);
        if let Some((first, rest)) = unread.split_first() {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            notes.push(format!(
                "Some log files have not been read, so readers may be missing: {}{more}. \
                 Ingest each by name to see why, or move it out of the logs folder.",
                self.shown(first)
            ));
        }
        Ok(notes)
    }

    fn shown(&self, path: &Path) -> String {
        let within = self.options.bases.iter().find_map(|base| path.strip_prefix(base).ok());
        within.filter(|it| !it.as_os_str().is_empty()).unwrap_or(path).display().to_string()
    }

    pub fn sentence_on(&self, outdated: &Outdated) -> String {
        let (changed, refilled) = ("has changed", "has gained or lost a file");
        let (path, what, commands) = match outdated {
            Outdated::Changed(path) => (path, changed, "`lineage ingest`"),
            Outdated::Refilled(path) => (path, refilled, "`lineage ingest`"),
            Outdated::Uncompiled(path) => (path, refilled, "`dbt compile` and `lineage ingest`"),
        };
        format!("{} {what} since the ingest; run {commands} to catch up.", self.shown(path))
    }

    pub fn log_query(&self, Reads { days, as_of, ignore_users }: Reads) -> LogQuery {
        let (options, as_of) = (&self.options, as_of.or(self.options.chosen_as_of));
        let ignored = if ignore_users.is_empty() { &options.ignore_users } else { &ignore_users };
        LogQuery {
            days: days.or(options.days).unwrap_or(DEFAULT_DAYS),
            as_of: as_of.or(options.as_of),
            is_as_of_standing: as_of.is_none(),
            settings: options.logs.clone(),
            ignored_users: ignored.clone(),
            anonymizes: options.anonymizes,
            is_without_logs: false,
        }
    }

    /// Lends what `stale` is worked out from.
    pub fn with_evidence<'g, T>(
        &'g self,
        query: &LogQuery,
        keep: &[String],
        selection: &Selection,
        analyse: impl FnOnce(&Inputs<'_, 'g>) -> T,
    ) -> Result<T, Error> {
        // Dropping an entry of the file's keep-list would be unsafe, so a flag only adds to it.
        let keep = &[&self.options.keep, keep].concat();
        Ok(analyse(&Inputs {
            graph: self.graph(),
            logs: &self.logs()?,
            query,
            keep,
            selection,
            edits_queries: false,
        }))
    }

    fn digest(&self) -> Result<Option<&Digest>, Error> {
        let digest = self.digest.get_or_try_init(|| -> Result<_, Error> {
            let query = self.log_query(Reads::default());
            match self.with_evidence(&query, &[], &Selection::default(), Digest::new)? {
                Err(AnalysisError::NoLogs) => Ok(None),
                digest => Ok(Some(digest?)),
            }
        })?;
        Ok(digest.as_ref())
    }

    pub(crate) fn context(&self) -> Result<ExplorerContext<'_>, Error> {
        let inherit = |tag| Inheritance::new(self.graph(), tag);
        let inherit_all = || column_tags(self.lineage()).into_iter().map(inherit).collect();
        let tags = self.tags.get_or_init(inherit_all);
        Ok(ExplorerContext { graph: self.graph(), digest: self.digest()?, tags })
    }

    /// It takes a pass over the logs and another over every text, so the store keeps it.
    pub(crate) fn index(&self) -> Result<&Index, Error> {
        self.index.get_or_try_init(|| {
            if self.is_chosen {
                return self.new_index();
            }
            // Logs grow too old as the days pass, which changes the states.
            let (query, today) = (self.log_query(Reads::default()), Day::at(Timestamp::now()));
            let (snapshot, keep) = (self.snapshot.fingerprint(), &self.options.keep);
            let query = LogQuery { anonymizes: false, ..query };
            let key = format!("{snapshot} {query:?} {keep:?} {today:?}");
            let cached = self.store.cached(SEARCH_CACHE, &key);
            if let Some(index) = cached.and_then(|it| postcard::from_bytes(&it).ok()) {
                return Ok(index);
            }
            let index = self.new_index()?;
            if let Ok(bytes) = postcard::to_stdvec(&index) {
                self.store.keep_cached(SEARCH_CACHE, &key, bytes);
            }
            Ok(index)
        })
    }

    fn new_index(&self) -> Result<Index, Error> {
        let (lineage, digest) = (self.lineage(), self.digest()?);
        let facts = |place| UsageFacts {
            reads: digest.and_then(|it| it.reads(lineage, place)).map_or(0, |it| it.count),
            state: digest.and_then(|it| it.state(place)),
        };
        Ok(Index::build(self.graph(), &facts)?)
    }

    /// Does now what the first questions would otherwise wait for.
    pub fn warm_up(&self) -> Result<(), Error> {
        self.graph().index_all();
        self.context()?;
        self.index().map(drop)
    }
}
