//! One snapshot, ready for questions.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lineage_analysis::digest::Digest;
use lineage_analysis::stale::Inputs;
use lineage_analysis::tags::{Inheritance, column_tags};
use lineage_analysis::usage::Selection;
use lineage_analysis::{AnalysisError, LogQuery, Logs};
use lineage_change::{Checkout, Compiler};
use lineage_core::Lineage;
use lineage_core::usage::Day;
use lineage_graph::Graph;
use lineage_report::explorer::Scene;
use lineage_search::{Index, Standing};
use lineage_store::{Snapshot, Store};

use crate::{Error, Reads};

const DEFAULT_DAYS: u32 = 90;
const SEARCH_CACHE: &str = "search";

/// What holds for every question, from `lineage.toml` and the flags of every command.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub days: Option<u32>,
    pub keep: Vec<String>,
    pub ignore_users: Vec<String>,
    pub anonymizes: bool,
    pub checkout: Checkout,
    /// A file is shown from the first of these folders that it is under.
    pub bases: Vec<PathBuf>,
}

self_cell::self_cell!(
    struct Indexed {
        owner: Lineage,
        #[covariant]
        dependent: Graph,
    }
);

pub struct Opened {
    pub store: Store,
    pub snapshot: Snapshot,
    pub options: Options,
    /// It was asked for by its number or date, and is not just the newest.
    pub is_chosen: bool,
    graph: Indexed,
    digest: Lazy<Option<Digest>>,
    index: Lazy<Index>,
    tags: OnceLock<Vec<Inheritance>>,
}

/// Made once however many threads ask, and tried again if that fails.
struct Lazy<T>(OnceLock<T>, Mutex<()>);

impl<T> Lazy<T> {
    fn new() -> Self {
        Self(OnceLock::new(), Mutex::new(()))
    }

    fn get(&self, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
        if let Some(made) = self.0.get() {
            return Ok(made);
        }
        let _making = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        self.0.get().map_or_else(|| make().map(|made| self.0.get_or_init(|| made)), Ok)
    }
}

impl Opened {
    pub fn load(store: &Store, snapshot: Snapshot, options: &Options) -> Result<Self, Error> {
        Ok(Self::with_lineage(store, snapshot.lineage()?, snapshot, options))
    }

    /// By its number, a date, or `latest`.
    pub fn at(store: &Store, moment: &str, options: &Options) -> Result<Self, Error> {
        Ok(Self { is_chosen: true, ..Self::load(store, store.at(moment)?, options)? })
    }

    /// For a graph that was just published.
    pub fn with_lineage(
        store: &Store,
        lineage: Lineage,
        snapshot: Snapshot,
        options: &Options,
    ) -> Self {
        Self {
            store: store.clone(),
            snapshot,
            options: options.clone(),
            is_chosen: false,
            graph: Indexed::new(lineage, |it| Graph::new(it)),
            digest: Lazy::new(),
            index: Lazy::new(),
            tags: OnceLock::new(),
        }
    }

    pub fn lineage(&self) -> &Lineage {
        self.graph.borrow_owner()
    }

    pub fn graph(&self) -> &Graph<'_> {
        self.graph.borrow_dependent()
    }

    pub fn compiler(&self) -> Compiler<'_> {
        Compiler::new(self.graph(), &self.snapshot)
    }

    pub fn logs(&self) -> Result<Logs<'_>, Error> {
        let load = Box::new(|day| Ok(self.snapshot.usage(day)?));
        Ok(Logs { coverage: self.snapshot.coverage()?, days: self.snapshot.usage_days(), load })
    }

    pub fn log_query(&self, Reads { days, as_of, ignore_users }: Reads) -> LogQuery {
        let options = &self.options;
        LogQuery {
            days: days.or(options.days).unwrap_or(DEFAULT_DAYS),
            as_of,
            ignored_users: if ignore_users.is_empty() {
                options.ignore_users.clone()
            } else {
                ignore_users
            },
            anonymizes: options.anonymizes,
        }
    }

    /// Lends what `stale` is worked out from.
    pub(crate) fn with_evidence<'g, T>(
        &'g self,
        query: &LogQuery,
        keep: &[String],
        selection: &Selection,
        analyse: impl FnOnce(&Inputs<'_, 'g>) -> T,
    ) -> Result<T, Error> {
        // Projects mostly began in the same snapshot.
        let (snapshot, outlines) = (&self.snapshot, RefCell::new(BTreeMap::new()));
        let earlier = &|day: Day, project: &str| {
            let then = self.store.earliest_since(day.start(), project)?;
            let then =
                then.filter(|then| then.id() < snapshot.id() && !then.has_outline_of(snapshot));
            let Some(then) = then else { return Ok(None) };
            let outline = match outlines.borrow_mut().entry(then.id()) {
                Entry::Occupied(known) => Arc::clone(known.get()),
                Entry::Vacant(room) => Arc::clone(room.insert(Arc::new(then.outline()?))),
            };
            Ok(Some(outline))
        };
        // Dropping an entry of the file's keep-list would be unsafe, so a flag only adds to it.
        let keep = &[&self.options.keep, keep].concat();
        Ok(analyse(&Inputs {
            graph: self.graph(),
            logs: &self.logs()?,
            query,
            keep,
            earlier,
            selection,
        }))
    }

    pub(crate) fn scene(&self) -> Result<Scene<'_>, Error> {
        let digest = self.digest.get(|| {
            let query = self.log_query(Reads::default());
            match self.with_evidence(&query, &[], &Selection::default(), Digest::new)? {
                Err(AnalysisError::NoLogs) => Ok(None),
                digest => Ok(Some(digest?)),
            }
        })?;
        let inherit = |tag| Inheritance::new(self.graph(), tag);
        let tags = self
            .tags
            .get_or_init(|| column_tags(self.lineage()).into_iter().map(inherit).collect());
        Ok(Scene { graph: self.graph(), digest: digest.as_ref(), tags })
    }

    pub(crate) fn index(&self) -> Result<&Index, Error> {
        self.index.get(|| {
            let Options { days, keep, ignore_users, .. } = &self.options;
            let key = format!("{} {days:?} {keep:?} {ignore_users:?}", self.snapshot.fingerprint());
            if let Some(index) =
                self.store.cached(SEARCH_CACHE, &key).and_then(|it| Index::from_bytes(&it))
            {
                return Ok(index);
            }
            let (lineage, digest) = (self.lineage(), self.scene()?.digest);
            let index = Index::build(lineage, &|place| Standing {
                reads: digest.and_then(|it| it.reads(lineage, place)).map_or(0, |it| it.count),
                state: digest.and_then(|it| it.state(place)),
            })?;
            if let Some(bytes) = index.to_bytes().filter(|_| !self.is_chosen) {
                self.store.keep_cached(SEARCH_CACHE, &key, bytes);
            }
            Ok(index)
        })
    }

    /// Does now what the first questions would otherwise wait for.
    pub fn warm_up(&self) -> Result<(), Error> {
        self.graph().index_all();
        self.scene()?;
        self.index().map(drop)
    }
}
