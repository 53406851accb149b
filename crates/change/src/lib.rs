//! What a change would do, and the edits that make it. It resolves stored SQL again, against
//! tables that have been changed in thought. It knows nothing of how answers are shown.

mod compiler;
mod error;
pub mod impact;
mod meaning;
mod new_name;
pub mod rename;
mod shape;
mod source;
mod subject;

pub use compiler::Compiler;
pub use error::ChangeError;
pub use source::{Checkout, Location};
