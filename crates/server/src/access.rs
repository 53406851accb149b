//! Who may ask: the Host header, and the token.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::uri::Authority;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::ServerError;
use crate::http_error::{Code, HttpError};

pub struct Access {
    /// Hashed, so that comparing does not show its length either.
    token: Option<[u8; 32]>,
    /// The names that are allowed beside loopback's own, or none if any name will do.
    hosts: Option<Vec<String>>,
}

impl Access {
    pub fn new(
        address: IpAddr,
        token: Option<&str>,
        hosts: Vec<String>,
    ) -> Result<Self, ServerError> {
        let token = token.map(str::trim);
        match token {
            None if !address.is_loopback() => return Err(ServerError::NeedsToken(address)),
            Some(token) if !token.bytes().all(|it| it.is_ascii_graphic() || it == b' ') => {
                return Err(ServerError::BadToken);
            }
            _ => {}
        }
        // A page elsewhere that points its own name at us does not have the token.
        let hosts = (address.is_loopback() || !hosts.is_empty()).then_some(hosts);
        Ok(Self { token: token.map(|it| Sha256::digest(it).into()), hosts })
    }

    pub(crate) fn needs_token(&self) -> bool {
        self.token.is_some()
    }

    pub(crate) fn check_host(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let Some(allowed) = &self.hosts else { return Ok(()) };
        let given = headers.get(HOST).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let is_allowed = |name: &str| {
            name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
                || allowed
                    .iter()
                    .any(|it| name_of(it).is_some_and(|it| it.eq_ignore_ascii_case(name)))
        };
        if name_of(given).is_some_and(|name| is_allowed(&name)) {
            return Ok(());
        }
        let message = format!(
            "the host name `{given}` is not allowed; to allow it, start the server with \
             --allow-host"
        );
        Err(HttpError::new(Code::ForbiddenHost, message))
    }

    pub(crate) fn check_token(&self, headers: &HeaderMap) -> Result<(), HttpError> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let message = match given.map(|(_, it)| Sha256::digest(it.trim())) {
            Some(given) if given[..].ct_eq(token).into() => return Ok(()),
            Some(_) => "that is not this server's token",
            None => "send the token as `Authorization: Bearer TOKEN`",
        };
        Err(HttpError::new(Code::Unauthorized, message))
    }
}

/// A host's name without its port.
fn name_of(host: &str) -> Option<String> {
    let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(authority.host().trim_matches(['[', ']']).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(address: &str, allowed: &[&str], host: &str) -> bool {
        let allowed = allowed.iter().map(|&it| it.into()).collect();
        let access = Access::new(address.parse().unwrap(), Some("token"), allowed).unwrap();
        access.check_host(&HeaderMap::from_iter([(HOST, host.parse().unwrap())])).is_ok()
    }

    #[test]
    fn loopback_answers_only_to_its_own_names_and_those_allowed() {
        for host in
            ["localhost", "LOCALHOST:80", "127.0.0.1:8730", "[::1]:8730", "docs.example.com:443"]
        {
            assert!(accepts("127.0.0.1", &["docs.example.com"], host), "{host}");
        }
        for host in
            ["", "example.com", "localhost.example.com", "127.0.0.1.example.com", "x@localhost"]
        {
            assert!(!accepts("127.0.0.1", &["docs.example.com"], host), "{host}");
        }
    }

    #[test]
    fn another_address_answers_to_any_name_unless_some_are_listed() {
        assert!(accepts("0.0.0.0", &[], "example.com"));
        assert!(!accepts("0.0.0.0", &["docs.example.com"], "example.com"));
    }
}
