//! What a change would do, the edits that make it, and how to ship it. It resolves SQL again,
//! against tables that have been changed in thought. It knows nothing of how answers are shown.

mod compiler;
mod ddl;
pub mod diff;
mod error;
mod faults;
pub mod impact;
mod listing;
mod meaning;
pub mod migrate;
mod new_name;
pub mod rename;
pub mod rollback;
mod shape;
mod side;
mod source;
mod subject;
mod types;

pub use compiler::Compiler;
pub use error::ChangeError;
pub use listing::Listing;
pub use side::{Input, Side};
pub use source::{Checkout, Location};
