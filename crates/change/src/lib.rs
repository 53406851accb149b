//! What a change would do, the edits that make it, and how to ship it. It resolves SQL again,
//! against what-if schemas. It knows nothing of how answers are shown.

mod breakages;
mod checkout;
mod columns;
mod ddl;
mod derived;
pub mod diff;
mod error;
pub mod formula;
pub mod impact;
mod listing;
pub mod migrate;
mod new_name;
mod origins;
mod own_files;
mod project_version;
mod reach;
mod refusals;
pub mod remove;
pub mod rename;
mod resolution_diff;
pub mod rollback;
mod shape;
mod struct_fields;
mod type_names;

pub use checkout::Checkout;
pub use derived::Filter;
pub use error::ChangeError;
pub use listing::{Listing, listings};
pub use origins::origins;
pub use project_version::{Extent, Input, ProjectVersion, StoredGraph};
