//! Why the server cannot start, or the static site cannot be made.

use std::io;
use std::net::{IpAddr, SocketAddr};

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error(
        "port {0} is taken, perhaps by another `lineage serve`. Stop that, or choose a port with --port"
    )]
    PortTaken(u16),
    #[error("cannot listen on {address}: {cause}. Check --host and --port")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error(
        "other machines can reach {0}, so the server needs a token. Set LINEAGE_TOKEN, for \
         example to the output of `openssl rand -hex 24`, or leave out --host"
    )]
    NeedsToken(IpAddr),
    #[error(
        "a token can have only ASCII letters, digits and punctuation, because it is sent in an \
         HTTP header"
    )]
    BadToken,
    #[error("`{text}` is not a cron expression such as \"0 6 * * *\": {cause}")]
    BadCron { text: String, cause: String },
    #[error("`{0}` is not a time zone; give one such as Europe/Oslo")]
    BadZone(String),
    #[error(
        "this build of lineage has no explorer, because Node.js was missing when it was built. \
         Install Node.js 20, and build it again"
    )]
    NoExplorer,
    #[error(transparent)]
    Query(#[from] lineage_query::Error),
    #[error("the server failed: {0}")]
    Io(#[from] io::Error),
}
