//! Damaged SPIR-V gives an error or valid IR, never a panic.

use weftc::{ErrorKind, Language, Module, Options, Source};

macro_rules! conformance_cases {
    ($($name:literal)*) => {
        [$(concat!(
            include_str!("../../../../xtask/conformance/prelude.glsl"),
            include_str!(concat!("../../../../xtask/conformance/", $name, ".comp"))
        ),)*]
    };
}

fn spirv(text: &str) -> Vec<u32> {
    weftc_shading::glsl::compile("case.comp", text, &Default::default()).unwrap().words
}

fn read(bytes: Vec<u8>, bounds_checks: bool) -> weftc::Result<Module> {
    let mut options = Options::default();
    (options.verify, options.bounds_checks) = (true, Some(bounds_checks));
    Module::read(&Source::new("damaged.spv", Language::Spirv, bytes), &options)
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `WEFT_MUTATIONS` sets how many are tried on each module.
#[test]
fn changed_words_never_cause_an_internal_error() {
    let count = std::env::var("WEFT_MUTATIONS").map_or(200, |count| count.parse().unwrap());
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    let cases = conformance_cases!("control" "memory" "matrices" "atomics" "subgroups" "functions" "integer_dots");
    for words in cases.map(spirv) {
        for turn in 0..count {
            let (mut damaged, at) = (words.clone(), 5 + random(words.len() - 5));
            damaged[at] = match random(5) {
                0 => random(words[3] as usize) as u32,
                1 => words[at] & !0xffff | random(400) as u32,
                2 => words[at] ^ 1 << random(32),
                3 => words[at].wrapping_add(random(9) as u32).wrapping_sub(4),
                _ => words[5 + random(words.len() - 5)],
            };
            if let Err(error) = read(bytes(&damaged), turn % 2 == 0) {
                assert_ne!(error.kind(), ErrorKind::Internal, "word {at} = {:#x}: {error}", damaged[at]);
            }
        }
    }
}

#[test]
fn a_module_that_is_cut_short_is_refused() {
    let whole = bytes(&spirv("#version 450\nshared uint x; void main() { if (x > 0) x = 1; }"));
    for length in 0..whole.len() {
        let error = read(whole[..length].to_vec(), false).err().unwrap();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("malformed SPIR-V"), "{error}");
    }
}

#[test]
fn either_byte_order_reads_alike() {
    let words = spirv(conformance_cases!("control")[0]);
    let ir = |words: &[u32]| read(bytes(words), false).unwrap().ir_text("sm_90".parse().unwrap()).unwrap().0;
    assert_eq!(ir(&words), ir(&words.iter().map(|word| word.swap_bytes()).collect::<Vec<_>>()));
}
