//! Finds the files that `#include` names.

use std::path::{Path, PathBuf};

use super::Options;

/// Stops a file that includes itself.
const MAX_DEPTH: usize = 200;

pub struct Includes<'a> {
    main_path: &'a str,
    options: &'a Options<'a>,
    /// Path and text of each file read, to quote in messages.
    files: Vec<(String, String)>,
    /// Why the latest search failed; glslang's own message does not say.
    pub failure: Option<String>,
}

impl<'a> Includes<'a> {
    pub fn new(main_path: &'a str, options: &'a Options) -> Self {
        Self { main_path, options, files: Vec::new(), failure: None }
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.files.iter().find(|(known, _)| known == path).map(|(_, text)| text.as_str())
    }

    /// Returns the path and text of `name`. `includer` is the including file for the quoted form.
    pub fn find(&mut self, name: &str, includer: Option<&str>, depth: usize) -> Option<(String, String)> {
        let found = self.search(name, includer, depth);
        self.failure = found.as_ref().err().cloned();
        let found = found.ok()?;
        if self.text(&found.0).is_none() {
            self.files.push(found.clone());
        }
        Some(found)
    }

    fn search(&self, name: &str, includer: Option<&str>, depth: usize) -> Result<(String, String), String> {
        if !self.options.allow_includes {
            return Err(format!("cannot include `{name}`: includes are turned off"));
        }
        if depth > MAX_DEPTH {
            return Err(format!("cannot include `{name}`: includes are nested more than {MAX_DEPTH} deep"));
        }
        let includer = includer.map(|path| if path.is_empty() { self.main_path } else { path });
        let beside = includer.and_then(|path| Path::new(path).parent());
        let folders = beside.into_iter().chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let path = folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
            .ok_or_else(|| format!("cannot find the included file `{name}`; add its folder with -I"))?;
        let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        Ok((path.to_string_lossy().into_owned(), text))
    }
}
