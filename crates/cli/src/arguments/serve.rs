//! The flags of the server.

use clap::Args;

#[derive(Args)]
#[command(after_help = "\
Examples:
  lineage serve                                 For you alone, at http://127.0.0.1:8730
  LINEAGE_TOKEN=$(cat token) lineage serve --host 0.0.0.0 --anonymize-users
  lineage serve --allow-host lineage.example.com   Behind a proxy on this machine")]
pub struct Serve {
    /// The port to listen on. 0 picks a free one
    #[arg(long, short, value_name = "N", default_value_t = 8730, env = "LINEAGE_PORT")]
    pub port: u16,
    /// The address to listen on. Any address but loopback needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", env = "LINEAGE_HOST")]
    pub host: String,
    /// The token that requests must send, as `Authorization: Bearer TOKEN`. Set LINEAGE_TOKEN instead to keep it out of `ps`
    #[arg(long, env = "LINEAGE_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// A host name that requests may use, besides localhost. Can be repeated
    #[arg(long = "allow-host", value_name = "NAME")]
    pub allowed_hosts: Vec<String>,
    /// How many days of logs count, unless a request sets `days` [default: 90]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub days: Option<u16>,
    /// How long a request may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..))]
    pub timeout: u16,
}
