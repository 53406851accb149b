//! Requests that are tried again. An address may hold a secret, so only its host is ever shown.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};
use lineage_bi::transport::{HttpError, Options, Transport};
use ureq::http::{Response, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LARGEST_ANSWER: u64 = 512 << 20;

pub struct Server {
    pub uri: Uri,
    agent: Agent,
    attempts: usize,
}

pub fn connect(address: &str, options: Options) -> Option<Box<dyn Transport>> {
    Some(Box::new(Server::at(address, options)?))
}

impl Server {
    /// Gives nothing if the address is not a web URL.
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

    /// Tries again after a failure of the network, a 408, a 429 or a 5xx. It waits for as long as
    /// Retry-After says, or else twice as long each time.
    pub fn ask<T>(
        &self,
        send: impl Fn(&Agent) -> Result<Response<Body>, ureq::Error>,
        read: impl Fn(Body) -> Result<T, ureq::Error>,
    ) -> Result<T, HttpError> {
        let (mut attempts, asked_wait) = (0, Rc::new(Cell::new(None)));
        let attempt = || {
            attempts += 1;
            let response = send(&self.agent).map_err(|it| self.lost(&it))?;
            let (status, wait) = (response.status(), response.headers().get("retry-after"));
            if status.is_success() {
                return read(response.into_body()).map_err(|it| self.lost(&it));
            }
            asked_wait.set(wait.and_then(|it| it.to_str().ok()?.trim().parse().ok()));
            let cause = format!("it answered {status}");
            Err(HttpError { status: Some(status.as_u16()), cause, ..HttpError::default() })
        };
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_WAIT);
        let asked = Rc::clone(&asked_wait);
        attempt
            .retry(backoff.with_max_times(self.attempts.saturating_sub(1)))
            .sleep(move |usual| std::thread::sleep(wait(usual, asked.take())))
            .when(|it| !it.is_untrusted && matches!(it.status, None | Some(408 | 429 | 500..600)))
            .call()
            .map_err(|error| HttpError { attempts, ..error })
    }

    fn lost(&self, error: &ureq::Error) -> HttpError {
        let distrust = distrust(error);
        let plain = || error.to_string().replace(&self.uri.to_string(), self.host());
        let (is_untrusted, cause) = (distrust.is_some(), distrust.unwrap_or_else(plain));
        HttpError { cause, is_untrusted, ..HttpError::default() }
    }
}

impl Transport for Server {
    fn host(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }

    fn request(
        &self,
        url: &str,
        (header, credential): (&str, &str),
        json: Option<&str>,
    ) -> Result<Vec<u8>, HttpError> {
        let send = |agent: &Agent| match json {
            Some(json) => {
                let request = agent.post(url).header(header, credential);
                request.content_type("application/json").send(json)
            }
            None => agent.get(url).header(header, credential).call(),
        };
        self.ask(send, bytes)
    }

    fn post_form(&self, url: &str, fields: &[(&str, String)]) -> Result<Vec<u8>, HttpError> {
        self.ask(|agent| agent.post(url).send_form(fields.iter().cloned()), bytes)
    }
}

fn bytes(body: Body) -> Result<Vec<u8>, ureq::Error> {
    body.into_with_config().limit(LARGEST_ANSWER).read_to_vec()
}

/// The system's authorities or those of `SSL_CERT_FILE`, and the public ones, which a small image may lack.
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
        rustls::CertificateError::UnknownIssuer => {
            "no known certificate authority signed it".into()
        }
        other => other.to_string(),
    };
    // A misspelt SSL_CERT_FILE is the likeliest cause of all.
    let unread = rustls_native_certs::load_native_certs().errors.into_iter().next();
    let unread = unread.map(|it| format!("; {it}")).unwrap_or_default();
    Some(format!("its certificate is not trusted ({fault}{unread})"))
}

fn wait(usual: Duration, asked_seconds: Option<u64>) -> Duration {
    asked_seconds.map_or(usual, Duration::from_secs).min(LONGEST_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_may_name_the_wait_up_to_a_limit() {
        let waits = [None, Some(7), Some(900)].map(|it| wait(Duration::from_secs(2), it).as_secs());
        assert_eq!(waits, [2, 7, 60]);
    }
}
