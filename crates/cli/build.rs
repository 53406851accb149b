//! Lists the demo project's files, for `lineage demo` to carry.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What running dbt or lineage in the project leaves behind.
const LEFT_OUT: [&str; 5] = ["logs", "compiled", "run", "dbt_packages", "partial_parse.msgpack"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../fixtures/bank");
    println!("cargo::rerun-if-changed={}", root.display());
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !name.contains(".duckdb") && !LEFT_OUT.contains(&&*name)
    };
    let mut list = String::from("&[");
    for entry in
        walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(&root)?.to_string_lossy().replace('\\', "/");
            writeln!(list, "({name:?}, include_bytes!({:?})),", entry.path())?;
        }
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("demo_files.rs"), list + "]")?;
    Ok(())
}
