use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use anyhow::Context;
use lineage_server::{Access, Config, Server};

use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{arguments, schedule, terminal};

/// A token with fewer characters earns a warning.
const SHORTEST_SOUND_TOKEN: usize = 16;

pub fn run(arguments: arguments::Serve, mut settings: Settings) -> anyhow::Result<Outcome> {
    let arguments::Serve { port, host, token, allowed_hosts, days, timeout } = arguments;
    settings.options.days = days.map(u32::from).or(settings.options.days);
    let wants_json = settings.output.wants_json("serve")?;
    let (address, token) = (address(&host, port)?, token.filter(|it| !it.trim().is_empty()));
    if token.as_ref().is_some_and(|it| it.len() < SHORTEST_SOUND_TOKEN) {
        terminal::warning(
            "this token is short enough to guess; `openssl rand -hex 24` makes a strong one.",
        );
    }
    let config = Config {
        access: Access::new(address.ip(), token.as_deref(), allowed_hosts)?,
        timeout: Duration::from_secs(timeout.into()),
        schedule: schedule::of(&settings)?,
        log: terminal::note,
    };
    let listener = lineage_server::listen(address)?;
    let session = super::snapshot::open(&settings)?;
    let snapshot = session.snapshot.id();
    let server = Server::new(listener, session, config)?;
    let url = server.url();
    if !lineage_server::HAS_EXPLORER {
        terminal::warning(&format!("{}. The API works.", lineage_server::ServerError::NoExplorer));
    }
    let greeting = serde_json::json!({"url": url, "snapshot": snapshot});
    settings.output.write(|out| match wants_json {
        true => Ok(lineage_report::json::write_compact(out, &greeting)?),
        false => Ok(writeln!(out, "Serving snapshot {snapshot} at {url}")?),
    })?;
    server.run()?;
    Ok(Outcome::Done)
}

fn address(host: &str, port: u16) -> anyhow::Result<SocketAddr> {
    let found = (host.trim_matches(['[', ']']), port).to_socket_addrs().ok();
    let first = found.and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    first.with_context(|| {
        format!("`{host}` is not an address; give --host one such as 127.0.0.1 or 0.0.0.0")
    })
}
