//! What can be worked out again from a snapshot. Losing it costs only time, so nothing here fails.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use jiff::Timestamp;
use lineage_core::InputFile;

use crate::Store;
use crate::commit::checksum;

impl Store {
    /// What was last kept under this name, if that was with this key and is still whole.
    pub fn cached(&self, name: &str, key: &str) -> Option<Vec<u8>> {
        let mut content = fs::read(self.cache_path(name)).ok()?;
        let end = content.len().checked_sub(seal(key, &[]).len())?;
        let found = content.split_off(end);
        (found == seal(key, &content).as_bytes()).then_some(content)
    }

    /// A reader or another writer may come between. The seal then fails, and that is a miss.
    pub fn keep_cached(&self, name: &str, key: &str, mut content: Vec<u8>) {
        content.extend(seal(key, &content).as_bytes());
        let _ = fs::create_dir(self.cache_path(""));
        let _ = fs::write(self.cache_path(name), content);
    }

    fn cache_path(&self, name: &str) -> PathBuf {
        self.dir().join("cache").join(name)
    }
}

/// Two builds of one version may work things out differently, so the program's own file is in it.
fn seal(key: &str, content: &[u8]) -> String {
    static PROGRAM: LazyLock<String> =
        LazyLock::new(|| match env::current_exe().and_then(|it| InputFile::of(&it)) {
            Ok(InputFile { bytes, modified, .. }) => format!("{bytes} {modified}"),
            Err(_) => Timestamp::now().to_string(),
        });
    let version = env!("CARGO_PKG_VERSION");
    checksum(format!("{version} {} {key}", *PROGRAM).as_bytes()) + &checksum(content)
}
