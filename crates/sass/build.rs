//! Checks the instruction tables and turns them into Rust.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const TABLES: [&str; 5] = ["common", "integer", "float", "memory", "control"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let paths = TABLES.map(|name| format!("tables/{name}.isa"));
    let texts = paths.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let files: Vec<(&str, &str)> =
        paths.iter().zip(&texts).map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let set = weftc_isa::load(&files).map_err(|error| error.to_string())?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("tables.rs"), weftc_isa::generate(&set))?;
    Ok(())
}
