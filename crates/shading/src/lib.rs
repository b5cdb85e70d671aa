//! GLSL and WGSL to SPIR-V for Weft.
//!
//! This crate is internal to Weft and changes without notice. Use the `weftc` crate.

#[cfg(feature = "glsl")]
pub mod glsl;
#[cfg(feature = "wgsl")]
pub mod wgsl;

/// A message for the kernel's author, with the place and the source line where they are known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(pub String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Runs a front end on a stack of its own: both recurse on the source's nesting, and naga panics on some input.
#[cfg(any(feature = "glsl", feature = "wgsl"))]
fn on_large_stack<T: Send>(name: &str, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    const STACK_BYTES: usize = 64 << 20;
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
            .map_err(|error| Error(format!("cannot start a thread for {name}: {error}")))?
            .join()
            .unwrap_or_else(|_| Err(Error(format!("{name} failed on this source"))))
    })
}
