//! Looker's API 4.0, on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

pub const SECRET: &str = "s3cret&more";
/// Both are fewer than a client asks for.
const LIST_PAGE: usize = 2;
const HISTORY_PAGE: usize = 3;

#[derive(Default)]
pub struct State {
    /// By path, such as `/dashboards/1`.
    pub records: Vec<(String, Value)>,
    /// Newest first.
    pub history: Vec<Value>,
    /// Each is used once, for the next request whose path starts so. Status 0 cuts the answer short.
    pub failures: Vec<(&'static str, u16)>,
    pub requests_for_a_token: usize,
    pub logins: usize,
    requests_left: usize,
}

pub struct Mock {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start(records: Vec<(String, Value)>) -> Self {
        Self::with(records, None)
    }

    /// With the certificate, as PEM, of the authority that signed its own.
    pub fn over_tls(records: Vec<(String, Value)>) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "A private CA");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let (own, key) =
            (CertificateParams::new(["127.0.0.1".into()]), KeyPair::generate().unwrap());
        let own = own.unwrap().signed_by(&key, &authority).unwrap();
        #[expect(deprecated, reason = "the product uses it too")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![own.into()], key.into());
        (Self::with(records, Some(tls.unwrap().into())), authority.pem())
    }

    fn with(records: Vec<(String, Value)>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let address = format!("{scheme}://{}/", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            records,
            requests_for_a_token: usize::MAX,
            ..State::default()
        }));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            listener.incoming().map(Result::unwrap).for_each(|stream| match tls.clone() {
                Some(tls) => {
                    serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &shared)
                }
                None => serve(stream, &shared),
            })
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) {
    let mut stream = BufReader::new(stream);
    let head: Vec<String> =
        (&mut stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    // The client did not trust us.
    if head.is_empty() {
        return;
    }
    let header = |name: &str| {
        head.iter().find_map(|it| it.to_lowercase().strip_prefix(name).map(String::from))
    };
    let mut body = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
    stream.read_exact(&mut body).unwrap();
    let path = head[0].split(' ').nth(1).unwrap().strip_prefix("/api/4.0").unwrap();
    let (status, answer) = state.lock().unwrap().answer(
        path,
        header("authorization: "),
        &String::from_utf8(body).unwrap(),
    );
    let answer = answer.to_string();
    let (status, length) =
        if status == 0 { (200, answer.len() + 9) } else { (status, answer.len()) };
    write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nRetry-After: 0\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{answer}").unwrap();
}

impl State {
    fn answer(&mut self, path: &str, authorization: Option<String>, body: &str) -> (u16, Value) {
        let refusal = json!({"message": format!("no to {SECRET}")});
        if let Some(at) = self.failures.iter().position(|(start, _)| path.starts_with(start)) {
            return (self.failures.remove(at).1, refusal);
        }
        if path == "/login" {
            if body != "client_id=id&client_secret=s3cret%26more" {
                return (404, refusal);
            }
            (self.logins, self.requests_left) = (self.logins + 1, self.requests_for_a_token);
            return (
                200,
                json!({"access_token": format!("t0ken{}", self.logins), "expires_in": 3600}),
            );
        }
        if authorization != Some(format!("token t0ken{}", self.logins)) || self.requests_left == 0 {
            return (401, refusal);
        }
        self.requests_left -= 1;
        if let Some((kind, query)) = path.split_once("/search?") {
            let offset = query.split("offset=").nth(1).unwrap().parse().unwrap();
            let own = self.records.iter().filter(|(path, _)| path.starts_with(kind));
            return (
                200,
                own.skip(offset).take(LIST_PAGE).map(|(_, it)| json!({"id": it["id"]})).collect(),
            );
        }
        if path == "/queries/run/json" {
            let query: Value = serde_json::from_str(body).unwrap();
            let (from, until) = query["filters"]["history.created_time"]
                .as_str()
                .unwrap()
                .split_once(" to ")
                .unwrap();
            let rows = self
                .history
                .iter()
                .filter(|it| (from..until).contains(&it["history.created_time"].as_str().unwrap()));
            let asked = |row: &Value| -> Value {
                let names = query["fields"].as_array().unwrap().iter().filter_map(Value::as_str);
                names.map(|it| (it, row[it].clone())).collect()
            };
            return (200, rows.take(HISTORY_PAGE).map(asked).collect());
        }
        self.records
            .iter()
            .find(|(own, _)| own == path)
            .map_or((404, refusal), |(_, it)| (200, it.clone()))
    }
}
