//! Looker's API 4.0. Nothing that a server says is shown, since it could repeat a credential.

use std::env;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;
use ureq::{Agent, Body};

use crate::http::{Failure, Options, Server};

const API: &str = "/api/4.0";
const ATTEMPTS: u32 = 6;
/// The Looker SDK's own.
const DEFAULT_TIMEOUT: u64 = 120;
const LARGEST_ANSWER: u64 = 512 << 20;

pub struct Client {
    server: Server,
    base: String,
    credentials: [(&'static str, String); 2],
    token: Mutex<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(format!("LOOKERSDK_{name}"))
        .ok()
        .map(|it| it.trim().to_owned())
        .filter(|it| !it.is_empty())
}

fn bytes(body: Body) -> Result<Vec<u8>, ureq::Error> {
    body.into_with_config().limit(LARGEST_ANSWER).read_to_vec()
}

impl Client {
    pub fn sign_in() -> anyhow::Result<Self> {
        let [address, id, secret] = ["BASE_URL", "CLIENT_ID", "CLIENT_SECRET"].map(|name| {
            variable(name).with_context(|| {
                format!("LOOKERSDK_{name} is not set. Set LOOKERSDK_BASE_URL to your Looker's address, and LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET to an API key")
            })
        });
        let seconds =
            variable("TIMEOUT").map_or(Ok(DEFAULT_TIMEOUT), |it| it.parse::<u32>().map(u64::from));
        let is_off = |it: String| ["false", "f", "no", "n", "0"].contains(&&*it.to_lowercase());
        let options = Options {
            timeout: Duration::from_secs(
                seconds.context("LOOKERSDK_TIMEOUT must be a number of seconds")?,
            ),
            attempts: ATTEMPTS,
            verifies_certificate: !variable("VERIFY_SSL").is_some_and(is_off),
        };
        let base = address?.trim_end_matches('/').trim_end_matches(API).to_owned() + API;
        let server = Server::at(&base, options)
            .context("LOOKERSDK_BASE_URL must be a URL that starts with https:// or http://")?;
        let client = Self {
            server,
            base,
            credentials: [("client_id", id?), ("client_secret", secret?)],
            token: Mutex::default(),
        };
        let token = client.new_token()?;
        Ok(Self { token: Mutex::new(token), ..client })
    }

    pub fn host(&self) -> &str {
        self.server.host()
    }

    fn new_token(&self) -> anyhow::Result<String> {
        let form = || self.credentials.iter().map(|(key, value)| (*key, value.as_str()));
        let answer = match self
            .server
            .ask(|agent| agent.post(format!("{}/login", self.base)).send_form(form()), bytes)
        {
            Ok(answer) => self.json("/login", &answer)?,
            Err(failure) if failure.is_any(&[400, 401, 403, 404]) => bail!(
                "Looker at {} refused the login: {}. Check LOOKERSDK_CLIENT_ID, LOOKERSDK_CLIENT_SECRET and the port in LOOKERSDK_BASE_URL",
                self.host(),
                failure.cause
            ),
            Err(failure) => return Err(self.error("/login", &failure)),
        };
        let token = answer["access_token"].as_str().map(Into::into);
        token.with_context(|| {
            format!(
                "{} gave no token at login. Check that LOOKERSDK_BASE_URL is Looker's API",
                self.host()
            )
        })
    }

    /// Posts `body`, if there is one. Nothing, if the answer has one of the `excused` statuses.
    pub fn ask(
        &self,
        path: &str,
        body: Option<&Value>,
        excused: &[u16],
    ) -> anyhow::Result<Option<Value>> {
        let send = |token: &str| {
            let (url, token) = (format!("{}{path}", self.base), format!("token {token}"));
            let request = |agent: &Agent| match body {
                Some(body) => agent
                    .post(&url)
                    .header("authorization", &token)
                    .content_type("application/json")
                    .send(body.to_string()),
                None => agent.get(&url).header("authorization", &token).call(),
            };
            self.server.ask(request, bytes)
        };
        let lock = || self.token.lock().unwrap_or_else(PoisonError::into_inner);
        let mut used = lock().clone();
        let mut answer = send(&used);
        while answer.as_ref().is_err_and(|it| it.is_any(&[401])) {
            let mut token = lock();
            if *token == used {
                // Others wait, so that a second refusal cannot be the fault of their requests.
                *token = self.new_token()?;
                answer = send(&token);
                break;
            }
            used.clone_from(&token);
            drop(token);
            answer = send(&used);
        }
        match answer {
            Ok(answer) => self.json(path, &answer).map(Some),
            Err(failure) if failure.is_any(excused) => Ok(None),
            Err(failure) => Err(self.error(path, &failure)),
        }
    }

    fn json(&self, path: &str, answer: &[u8]) -> anyhow::Result<Value> {
        serde_json::from_slice(answer).map_err(|_| self.unexpected(path))
    }

    pub fn unexpected(&self, path: &str) -> anyhow::Error {
        anyhow!(
            "{} did not answer {path} with Looker's JSON. Check that LOOKERSDK_BASE_URL is Looker's API",
            self.host()
        )
    }

    fn error(&self, path: &str, failure: &Failure) -> anyhow::Error {
        let remedy = match failure.status {
            _ if failure.is_any(&[401, 403]) => "Check what the API key's user may see",
            Some(status) if status.is_server_error() || failure.is_any(&[429]) => "Try again later",
            _ => failure.remedy("Check LOOKERSDK_BASE_URL"),
        };
        let tries = lineage_report::counted(failure.attempts as usize, "attempt");
        anyhow!("Looker at {} failed {path} in {tries}: {}. {remedy}", self.host(), failure.cause)
    }
}
