//! Posts to an incoming webhook.

use std::time::Duration;

use anyhow::{Context, bail};
use lineage_bi::transport::{Options, Transport};

use crate::http::Server;
use crate::terminal;

/// Unlike a flag, it does not show in the list of processes.
pub const VARIABLE: &str = "LINEAGE_WEBHOOK";
const OPTIONS: Options =
    Options { timeout: Duration::from_secs(20), attempts: 5, verifies_certificate: true };

pub struct Webhook(Server);

impl Webhook {
    pub fn new(address: &str) -> anyhow::Result<Self> {
        let server = Server::at(address, OPTIONS);
        server.map(Self).context("a webhook needs a URL that starts with https:// or http://")
    }

    pub fn post(&self, json: &str) -> anyhow::Result<()> {
        let (server, host) = (&self.0, self.0.host());
        let sent = server.ask(
            |agent| agent.post(&server.uri).content_type("application/json").send(json),
            |_| Ok(()),
        );
        if let Err(failure) = sent {
            let why = failure.with_remedy("Check the URL");
            bail!(
                "the report is complete, but the webhook at {host} did not accept its summary \
                 {why}"
            );
        }
        terminal::note(&format!("Posted the summary to {host}."));
        Ok(())
    }
}
