//! Builds the explorer in `web/` with npm, for the binary to carry.
//!
//! Without Node it warns, and all but the explorer works. `LINEAGE_REQUIRE_WEB` makes that an error.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 4] = ["src", "package.json", "package-lock.json", "vite.config.ts"];
const ASSETS: [&str; 2] = ["app.js", "app.css"];

fn main() -> Result<(), Box<dyn Error>> {
    let web = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../web");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=LINEAGE_REQUIRE_WEB");
    SOURCES.iter().for_each(|it| println!("cargo::rerun-if-changed={}", web.join(it).display()));
    match build(&web, &out.join("web")) {
        Ok(()) => ASSETS
            .iter()
            .try_for_each(|it| fs::copy(out.join("web/dist").join(it), out.join(it)).map(drop))?,
        Err(cause) if env::var_os("LINEAGE_REQUIRE_WEB").is_some() => return Err(cause),
        Err(cause) => {
            println!("cargo::rerun-if-env-changed=PATH");
            let cause = cause.to_string().replace('\n', " ");
            println!(
                "cargo::warning=the explorer is left out, as it needs Node.js 20 and npm: {cause}"
            );
            ASSETS.iter().try_for_each(|it| fs::write(out.join(it), ""))?;
        }
    }
    Ok(())
}

/// In a copy, since a build may write only to its own folder.
fn build(web: &Path, copy: &Path) -> Result<(), Box<dyn Error>> {
    for outdated in ["src", "dist"].map(|it| copy.join(it)).iter().filter(|it| it.exists()) {
        fs::remove_dir_all(outdated)?;
    }
    for entry in SOURCES.iter().flat_map(|it| walkdir::WalkDir::new(web.join(it))) {
        let entry = entry?;
        let target = copy.join(entry.path().strip_prefix(web)?);
        if entry.file_type().is_file() {
            fs::create_dir_all(target.parent().unwrap_or(copy))?;
            fs::copy(entry.path(), target)?;
        }
    }
    let (lock, installed) = (fs::read(web.join("package-lock.json"))?, copy.join("installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(copy, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(copy, &["run", "build"])
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
    let run = Command::new(program).args(arguments).current_dir(folder).output();
    let run = run.map_err(|cause| format!("cannot run npm: {cause}"))?;
    match run.status.success() {
        true => Ok(()),
        false => {
            Err(format!("`npm {}` failed: {}", arguments[0], String::from_utf8_lossy(&run.stderr))
                .into())
        }
    }
}
