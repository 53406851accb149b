//! `lineage serve`, on the loopback interface. The explorer's own tests are in `web/tests`.

mod abandoned;
mod access;
mod api;
mod lifetime;
mod schedule;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::workspace::Workspace;

/// Far longer than anything takes. It only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Server<'w> {
    process: Child,
    address: String,
    /// What it printed, if that was JSON.
    pub greeting: Value,
    /// It reads the store for as long as it runs.
    _workspace: &'w Workspace,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    body: Vec<u8>,
}

impl<'w> Server<'w> {
    pub fn start(workspace: &'w Workspace, flags: &str) -> Self {
        Self::of(workspace, &mut workspace.command(".", &format!("serve --port 0 {flags}")))
    }

    fn of(workspace: &'w Workspace, command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        let mut said = String::new();
        let mut out = BufReader::new(process.stdout.as_mut().unwrap());
        while out.read_line(&mut said).unwrap() > 0
            && said.starts_with('{')
            && !said.ends_with("}\n")
        {}
        let greeting: Value = serde_json::from_str(&said).unwrap_or_default();
        match greeting["url"].as_str().unwrap_or(said.trim()).split_once("http://") {
            Some((_, address)) => {
                Self { process, address: address.into(), greeting, _workspace: workspace }
            }
            None => panic!("{:?}", process.wait_with_output()),
        }
    }

    /// `head` is a request without its blank line. Host is added unless it is there.
    fn begin(&self, head: &str) -> TcpStream {
        let host = if head.contains("\nHost:") {
            String::new()
        } else {
            format!("\nHost: {}", self.address)
        };
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{head}{host}\n\n").replace('\n', "\r\n").as_bytes()).unwrap();
        stream
    }

    fn send(&self, head: &str) -> Reply {
        Reply::of(self.begin(head))
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path} HTTP/1.0"))
    }

    fn json(&self, route: &str) -> Value {
        let reply = self.get(&format!("/api/v1/{route}"));
        assert_eq!(reply.status, 200, "{route}: {}", reply.text());
        reply.json()
    }

    /// The status and the error's code, with the error.
    fn refusal(&self, route: &str) -> (String, Value) {
        let reply = self.get(&format!("/api/v1/{route}"));
        (reply.code(), reply.json()["error"].take())
    }

    fn status_once(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let status = self.json("status");
            if holds(&status) {
                return status;
            }
            assert!(start.elapsed() < PATIENCE, "{status}");
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    /// Gives its exit code.
    fn terminate(&mut self) -> Option<i32> {
        let kill = format!("kill -TERM {}", self.process.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        self.process.wait().unwrap().code()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            self.terminate();
        }
    }
}

impl Reply {
    fn of(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        let head = String::from_utf8(bytes[..end].into()).unwrap();
        Self { status: head[9..12].parse().unwrap(), head, body: bytes[end + 4..].into() }
    }

    fn header(&self, name: &str) -> &str {
        self.head
            .lines()
            .find_map(|it| it.strip_prefix(name)?.strip_prefix(": "))
            .unwrap_or_default()
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/json", "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    fn code(&self) -> String {
        format!("{} {}", self.status, self.json()["error"]["code"].as_str().unwrap_or_default())
    }
}
