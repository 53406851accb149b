//! The questions that the command line, the HTTP API and MCP all ask of a snapshot.
//!
//! Each is one struct of flags that knows how to answer itself, so that the front ends cannot drift
//! apart. It knows nothing of terminals or sockets.

mod arguments;
mod endpoint;
mod error;
mod lines;
mod members;
mod paging;
mod question;
pub mod questions;
mod session;

pub use arguments::{Reads, Selection, Subject, day, explained, one_of};
pub use endpoint::{ENDPOINTS, Endpoint, Parameter};
pub use error::{Error, ErrorKind};
pub use lineage_analysis::LogSettings;
pub use lineage_analysis::cost::Prices;
pub use lineage_report::Format;
pub use paging::{MOST_ITEMS, Page, PageNote, PagedText, PagedValues};
pub use question::{Destination, Question, Reply, ReplyStatus};
pub use session::{Options, Session};
