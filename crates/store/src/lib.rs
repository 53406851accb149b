//! Immutable snapshots on disk: Parquet tables, and one small commit file that names them.
//!
//! `docs/store.md` describes the format.

mod answers;
mod bi_tables;
mod cache;
mod columnar;
mod commit;
mod cost_tables;
mod error;
mod folder;
mod graph_index;
mod history;
mod history_tables;
mod key_tables;
mod lease;
mod lock;
mod log_tables;
mod logs;
mod outdated;
mod past;
mod prune;
mod snapshot;
mod store;
mod tables;
mod unread;
mod usage_index;
mod writer;

pub use answers::Answers;
pub use commit::Counts;
pub use error::StoreError;
pub use graph_index::Excerpt;
pub use history::Verified;
pub use outdated::{Outdated, changed_file, listing_hash, outdated};
pub use prune::{Pruned, Retention};
pub use snapshot::{DefinitionReader, Snapshot};
pub use store::Store;
pub use unread::unread_files;
pub use writer::Writer;
