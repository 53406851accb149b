//! Runs the target that `FUZZ_TARGET` names under libFuzzer, with its seeds in `FUZZ_CORPUS`.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use lineage_fuzz::{Target, targets};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("set FUZZ_TARGET");
    targets().find(|it| it.name == name).expect("FUZZ_TARGET is the name of a target")
});

fn sow() {
    let Some(folder) = env::var_os("FUZZ_CORPUS").map(PathBuf::from) else { return };
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| (TARGET.run)(bytes));
