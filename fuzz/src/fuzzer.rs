//! libFuzzer's way in. `TARGET` names the target, whose seeds and words it first writes to the working folder.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};

use ozyd_fuzz::{TARGETS, Target};

const SCRATCH: &str = "scratch";

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("TARGET names a file in fuzz/src/targets")
});

fn prepare() -> io::Result<()> {
    fs::create_dir_all(SCRATCH)?;
    fs::create_dir_all("corpus")?;
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("corpus/seed-{number}"), seed)?;
    }
    let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    fs::write("words", TARGET.words().map(|word| format!("\"{}\"\n", escaped(word))).collect::<String>())
}

libfuzzer_sys::fuzz_target!(init: prepare().expect("the working folder can be written"), |input: &[u8]| {
    (TARGET.check)(input, Path::new(SCRATCH));
});
