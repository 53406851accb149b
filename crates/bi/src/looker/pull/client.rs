//! Looker's API 4.0. Nothing that a server says is shown, since it could repeat a credential.

use std::env;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use serde_json::Value;

use crate::transport::{Connect, HttpError, Options, Transport};

const API: &str = "/api/4.0";
const ATTEMPTS: usize = 6;
/// In seconds, as in the Looker SDK.
const DEFAULT_TIMEOUT: u32 = 120;

pub struct Client {
    server: Box<dyn Transport>,
    base: String,
    credentials: [(&'static str, String); 2],
    token: Mutex<String>,
}

fn variable(name: &str) -> Option<String> {
    let value = env::var(format!("LOOKERSDK_{name}")).ok()?;
    Some(value.trim().to_owned()).filter(|it| !it.is_empty())
}

impl Client {
    pub fn sign_in(connect: Connect) -> anyhow::Result<Self> {
        let [address, id, secret] = ["BASE_URL", "CLIENT_ID", "CLIENT_SECRET"].map(|name| {
            variable(name).with_context(|| {
                format!("LOOKERSDK_{name} is not set. Set LOOKERSDK_BASE_URL to your Looker's address, and LOOKERSDK_CLIENT_ID and LOOKERSDK_CLIENT_SECRET to an API key")
            })
        });
        let seconds = variable("TIMEOUT").map_or(Ok(DEFAULT_TIMEOUT), |it| it.parse());
        let seconds = seconds.context("LOOKERSDK_TIMEOUT must be a number of seconds")?;
        let is_off = |it: String| ["false", "f", "no", "n", "0"].contains(&&*it.to_lowercase());
        let options = Options {
            timeout: Duration::from_secs(seconds.into()),
            attempts: ATTEMPTS,
            verifies_certificate: !variable("VERIFY_SSL").is_some_and(is_off),
        };
        let base = address?.trim_end_matches('/').trim_end_matches(API).to_owned() + API;
        let server = connect(&base, options)
            .context("LOOKERSDK_BASE_URL must be a URL that starts with https:// or http://")?;
        let credentials = [("client_id", id?), ("client_secret", secret?)];
        let client = Self { server, base, credentials, token: Mutex::default() };
        let token = client.new_token()?;
        Ok(Self { token: Mutex::new(token), ..client })
    }

    pub fn host(&self) -> &str {
        self.server.host()
    }

    fn new_token(&self) -> anyhow::Result<String> {
        let (host, url) = (self.host(), format!("{}/login", self.base));
        let answer = match self.server.post_form(&url, &self.credentials) {
            Ok(answer) => self.json("/login", &answer)?,
            Err(failure) if failure.is_any(&[400, 401, 403, 404]) => bail!(
                "Looker at {host} refused the login: {}. Check LOOKERSDK_CLIENT_ID, LOOKERSDK_CLIENT_SECRET and the port in LOOKERSDK_BASE_URL",
                failure.cause
            ),
            Err(failure) => return Err(self.error("/login", &failure)),
        };
        answer["access_token"].as_str().map(Into::into).with_context(|| {
            format!("{host} gave no token at login. Check that LOOKERSDK_BASE_URL is Looker's API")
        })
    }

    /// Posts `body`, if there is one. Gives nothing if the answer has one of the `excused` statuses.
    pub fn ask(
        &self,
        path: &str,
        body: Option<&Value>,
        excused: &[u16],
    ) -> anyhow::Result<Option<Value>> {
        let (url, json) = (format!("{}{path}", self.base), body.map(Value::to_string));
        let send = |token: &str| {
            self.server.request(&url, ("authorization", &format!("token {token}")), json.as_deref())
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

    fn error(&self, path: &str, failure: &HttpError) -> anyhow::Error {
        let remedy = match failure.status {
            Some(401 | 403) => "Check what the API key's user may see",
            Some(429 | 500..600) => "Try again later",
            _ => "Check LOOKERSDK_BASE_URL",
        };
        anyhow!("Looker at {} failed {path} {}", self.host(), failure.with_remedy(remedy))
    }
}
