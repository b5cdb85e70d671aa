//! An instruction's list of modifiers.

use crate::Mod;
use std::fmt;

/// Up to eight modifiers. Order matters only where one name can fill two places, as the types of `F2F` and `IDP` do,
/// and within a fixed sequence such as `STRONG`, `GPU`. A group that is left out takes its default.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Mods(u64);

impl Mods {
    pub const NONE: Mods = Mods(0);

    pub const fn of(list: &[Mod]) -> Mods {
        match list {
            [] => Mods::NONE,
            [before @ .., last] => Mods::of(before).with(*last),
        }
    }

    /// Appends a modifier. Panics if there are eight already.
    #[must_use]
    pub const fn with(self, modifier: Mod) -> Mods {
        let used = (64 - self.0.leading_zeros()).next_multiple_of(8);
        assert!(used < 64, "an instruction has at most eight modifiers");
        Mods(self.0 | (modifier as u64) << used)
    }

    #[must_use]
    pub const fn with_if(self, condition: bool, modifier: Mod) -> Mods {
        if condition { self.with(modifier) } else { self }
    }

    pub fn has(self, modifier: Mod) -> bool {
        self.0.to_le_bytes().contains(&(modifier as u8))
    }

    /// The first modifier that is one of `choices`.
    pub fn find(self, choices: &[Mod]) -> Option<Mod> {
        self.iter().find(|modifier| choices.contains(modifier))
    }

    pub fn iter(self) -> impl Iterator<Item = Mod> {
        self.0.to_le_bytes().into_iter().map_while(Mod::from_u8)
    }

    pub const fn to_bits(self) -> u64 {
        self.0
    }

    pub const fn from_bits(bits: u64) -> Mods {
        Mods(bits)
    }
}

impl fmt::Debug for Mods {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.iter().try_for_each(|modifier| write!(f, ".{}", modifier.name()))
    }
}
