//! How a tool's client reaches its server. The caller supplies the HTTP, so that a program which
//! only reads files does not link it.

use std::time::Duration;

/// Gives nothing if the address is not a web URL.
pub type Connect = fn(&str, Options) -> Option<Box<dyn Transport>>;

pub struct Options {
    pub timeout: Duration,
    pub attempts: usize,
    pub verifies_certificate: bool,
}

pub trait Transport: Sync {
    /// An address may hold a secret, so this is the only part of it to show.
    fn host(&self) -> &str;
    /// Posts `json` if there is any, and otherwise gets. The credential is a header and its value.
    fn request(
        &self,
        url: &str,
        credential: (&str, &str),
        json: Option<&str>,
    ) -> Result<Vec<u8>, HttpError>;
    fn post_form(&self, url: &str, fields: &[(&str, String)]) -> Result<Vec<u8>, HttpError>;
}

/// Why the last attempt at a request failed.
#[derive(Debug, Default)]
pub struct HttpError {
    /// Absent if there was no whole answer.
    pub status: Option<u16>,
    pub cause: String,
    pub attempts: usize,
    /// The server's certificate was not accepted, which no further attempt can change.
    pub is_untrusted: bool,
}

impl HttpError {
    pub fn is_any(&self, statuses: &[u16]) -> bool {
        self.status.is_some_and(|status| statuses.contains(&status))
    }

    /// Ends a sentence, as in "in 2 attempts: it answered 404 Not Found. Check the URL".
    pub fn with_remedy(&self, remedy: &str) -> String {
        let remedy = match self.is_untrusted {
            true => {
                "If your company signs its own certificates, add its CA to the system's store, \
                or set SSL_CERT_FILE to the CA's PEM file"
            }
            false => remedy,
        };
        let plural = if self.attempts == 1 { "" } else { "s" };
        format!("in {} attempt{plural}: {}. {remedy}", self.attempts, self.cause)
    }
}
