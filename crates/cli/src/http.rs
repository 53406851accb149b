//! Requests that are tried again. An address may hold a secret, so only its host is ever shown.

use std::time::Duration;

use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub struct Server {
    pub uri: Uri,
    agent: Agent,
    attempts: u32,
}

pub struct Options {
    pub timeout: Duration,
    pub attempts: u32,
    pub verifies_certificate: bool,
}

#[derive(Debug)]
pub struct Failure {
    /// Absent if there was no whole answer.
    pub status: Option<StatusCode>,
    pub cause: String,
    pub attempts: u32,
    /// The server's certificate was not accepted, which no further attempt can change.
    is_untrusted: bool,
}

impl Failure {
    /// `usual` is the remedy, unless the fault is with the certificate.
    pub fn remedy(&self, usual: &'static str) -> &'static str {
        match self.is_untrusted {
            true => {
                "If your company signs its own certificates, add its CA to the system's store, \
                or set SSL_CERT_FILE to the CA's PEM file"
            }
            false => usual,
        }
    }

    pub fn is_any(&self, codes: &[u16]) -> bool {
        self.status.is_some_and(|status| codes.contains(&status.as_u16()))
    }

    fn may_pass(&self) -> bool {
        let is_passing = self.status.is_none_or(|status| status.is_server_error());
        !self.is_untrusted && (is_passing || self.is_any(&[408, 429]))
    }
}

impl Server {
    /// Nothing, if the address is not a web URL.
    pub fn at(address: &str, options: Options) -> Option<Self> {
        let uri: Uri = address.trim().parse().ok()?;
        let host = uri.host().filter(|_| matches!(uri.scheme_str(), Some("http" | "https")))?;
        // It fails only if there is one already.
        #[expect(deprecated, reason = "it lacks only post-quantum key exchange, and builds fast")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let tls = TlsConfig::builder().disable_verification(!options.verifies_certificate);
        let tls = tls.root_certs(authorities());
        // A redirect would send data somewhere that the user did not name.
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(tls.build())
            .timeout_global(Some(options.timeout));
        if matches!(host, "localhost" | "127.0.0.1" | "[::1]") {
            config = config.proxy(None);
        }
        Some(Self { agent: config.build().new_agent(), attempts: options.attempts, uri })
    }

    pub fn host(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }

    /// Tries again after a failure of the network, a 429 or a 5xx, waiting twice as long each time.
    pub fn ask<T>(
        &self,
        send: impl Fn(&Agent) -> Result<Response<Body>, ureq::Error>,
        read: impl Fn(Body) -> Result<T, ureq::Error>,
    ) -> Result<T, Failure> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let lost = |error: ureq::Error| {
                let distrust = distrust(&error);
                let is_untrusted = distrust.is_some();
                let cause = distrust.unwrap_or_else(|| {
                    error.to_string().replace(&self.uri.to_string(), self.host())
                });
                (Failure { status: None, cause, attempts, is_untrusted }, None)
            };
            let (failure, asked_wait) = match send(&self.agent) {
                Ok(response) if response.status().is_success() => {
                    match read(response.into_body()) {
                        Ok(answer) => return Ok(answer),
                        Err(error) => lost(error),
                    }
                }
                Ok(response) => {
                    let (status, wait) = (response.status(), response.headers().get("retry-after"));
                    let wait = wait.and_then(|it| it.to_str().ok()?.trim().parse().ok());
                    let cause = format!("it answered {status}");
                    (
                        Failure { status: Some(status), cause, attempts, is_untrusted: false },
                        wait.map(Duration::from_secs),
                    )
                }
                Err(error) => lost(error),
            };
            if !failure.may_pass() || attempts >= self.attempts {
                return Err(failure);
            }
            std::thread::sleep(wait(attempts, asked_wait));
        }
    }
}

/// The system's or those of `SSL_CERT_FILE`, and the public ones, which a small image may lack.
fn authorities() -> RootCerts {
    let local = rustls_native_certs::load_native_certs().certs;
    let all = local.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    all.map(|it| Certificate::from_der(it).to_owned()).into()
}

/// What is wrong with the server's certificate, if that is why it failed.
fn distrust(error: &ureq::Error) -> Option<String> {
    let cause = match error {
        ureq::Error::Rustls(cause) => cause,
        ureq::Error::Io(cause) => cause.get_ref()?.downcast_ref()?,
        _ => return None,
    };
    let rustls::Error::InvalidCertificate(fault) = cause else { return None };
    let fault = match fault {
        rustls::CertificateError::UnknownIssuer => "no known authority signed it".into(),
        other => other.to_string(),
    };
    // A misspelt SSL_CERT_FILE is the likeliest cause of all.
    let unread = rustls_native_certs::load_native_certs().errors.into_iter().next();
    let unread = unread.map(|it| format!("; {it}")).unwrap_or_default();
    Some(format!("its certificate is not trusted ({fault}{unread})"))
}

fn wait(attempts: u32, asked: Option<Duration>) -> Duration {
    asked.unwrap_or(FIRST_WAIT * 2_u32.pow(attempts - 1)).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_unless_the_server_names_one() {
        assert_eq!([1, 2, 3].map(|it| wait(it, None).as_millis()), [500, 1000, 2000]);
        assert_eq!([7, 900].map(|it| wait(3, Some(Duration::from_secs(it))).as_secs()), [7, 60]);
    }
}
