//! Posts to an incoming webhook. Its address is a secret, so only the host is ever shown.

use std::time::Duration;

use anyhow::bail;
use ureq::http::Uri;

use crate::terminal;

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Webhook(Uri);

impl Webhook {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        match address.trim().parse::<Uri>() {
            Ok(uri)
                if matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some() =>
            {
                Ok(Self(uri))
            }
            _ => bail!("--webhook needs a URL that starts with https:// or http://"),
        }
    }

    /// Tries again after a failure of the network, a 429 or a 5xx, waiting twice as long each time.
    pub fn post(&self, json: &str) -> anyhow::Result<()> {
        let host = self.0.host().unwrap_or_default();
        // It fails only if there is one already.
        #[expect(deprecated, reason = "it lacks only post-quantum key exchange, and builds fast")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would send the report somewhere that the user did not name.
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(TIMEOUT));
        if matches!(host, "localhost" | "127.0.0.1" | "[::1]") {
            config = config.proxy(None);
        }
        let agent = config.build().new_agent();
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (cause, may_pass, asked_wait) = match agent
                .post(&self.0)
                .content_type("application/json")
                .send(json)
            {
                Ok(response) if response.status().is_success() => break,
                Ok(response) => {
                    let (status, wait) = (response.status(), response.headers().get("retry-after"));
                    let wait = wait
                        .and_then(|it| it.to_str().ok()?.trim().parse().ok())
                        .map(Duration::from_secs);
                    (
                        format!("it answered {status}"),
                        status.is_server_error() || matches!(status.as_u16(), 408 | 429),
                        wait,
                    )
                }
                Err(error) => (error.to_string().replace(&self.0.to_string(), host), true, None),
            };
            if !may_pass || attempt == ATTEMPTS {
                let tries = lineage_report::counted(attempt as usize, "attempt");
                bail!(
                    "the report is complete, but the webhook at {host} did not take its summary in {tries}: {cause}. Check the URL"
                );
            }
            std::thread::sleep(
                asked_wait.unwrap_or(FIRST_WAIT * 2_u32.pow(attempt - 1)).min(LONGEST_WAIT),
            );
        }
        terminal::note(&format!("Posted the summary to {host}."));
        Ok(())
    }
}
