//! Random kernels through the whole compiler. `cargo xtask conformance generated` runs many more.

use rayon::prelude::*;
use weftc_nvidia::Sm;
use weftc_testgen::{Case, DEFAULT_SIZE, check};

#[test]
fn interpreter_and_emulator_agree() {
    const COUNT: usize = 600;
    let run = |seed: u64| {
        let (case, sm) = (Case::new(seed, DEFAULT_SIZE), *Sm::ALL.get(seed as usize % 7).unwrap_or(&Sm::Sm90));
        let checked = check(&case, sm).unwrap_or_else(|error| panic!("seed {seed} on {sm}: {error}"));
        [
            checked.compiled.statistics[0].to_memory.fills > 0,
            case.features.uses_shared,
            case.features.leaves_nested_loops,
        ]
    };
    let features: Vec<[bool; 3]> = (0..COUNT as u64).into_par_iter().map(run).collect();
    for (index, name) in ["spill", "use shared memory", "leave nested loops"].into_iter().enumerate() {
        let count = features.iter().filter(|features| features[index]).count();
        assert!(10 * count >= COUNT, "only {count} of {COUNT} kernels {name}");
    }
}

#[test]
fn a_seed_gives_the_same_binary_every_time() {
    let binary = || check(&Case::new(5, DEFAULT_SIZE), Sm::Sm90).unwrap().compiled.cubin.to_bytes();
    assert_eq!(binary(), binary());
}
