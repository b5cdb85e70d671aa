//! The generations, and how the driver hands a kernel its arguments on each.

use crate::generated::TABLES;
use std::fmt;
use weftc_isa::Table;

/// In the order of the tables' `targets`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Sm {
    Sm75,
    Sm80,
    Sm86,
    Sm89,
    Sm90,
}

/// Byte offsets in constant bank 0, and where shared memory starts.
#[derive(Clone, Copy, Debug)]
pub struct Abi {
    /// Three words.
    pub workgroup_size: u16,
    /// Three words.
    pub workgroup_count: u16,
    /// The top of the lane's stack, which grows down.
    pub stack_pointer: u16,
    pub dynamic_shared_size: u16,
    /// The 64-bit descriptor that `desc[UR]` takes.
    pub memory_descriptor: Option<u16>,
    pub parameters: u16,
    /// The first shared address that is the kernel's to use.
    pub shared_base: u32,
}

impl Sm {
    pub const ALL: [Sm; 5] = [Sm::Sm75, Sm::Sm80, Sm::Sm86, Sm::Sm89, Sm::Sm90];

    pub fn number(self) -> u8 {
        [75, 80, 86, 89, 90][self as usize]
    }

    pub fn from_number(number: u8) -> Option<Sm> {
        Sm::ALL.into_iter().find(|sm| sm.number() == number)
    }

    /// Such as `sm_90`.
    pub fn name(self) -> &'static str {
        self.table().target
    }

    pub fn from_name(name: &str) -> Option<Sm> {
        Sm::ALL.into_iter().find(|sm| sm.name() == name)
    }

    pub fn table(self) -> &'static Table {
        &TABLES[self as usize]
    }

    /// Static and dynamic together, for one workgroup.
    pub fn most_shared_bytes(self) -> u32 {
        [64, 163, 99, 99, 227][self as usize] << 10
    }

    pub fn abi(self) -> Abi {
        let (memory_descriptor, parameters, shared_base) = match self {
            Sm::Sm75 => (None, 0x160, 0),
            Sm::Sm80 | Sm::Sm86 | Sm::Sm89 => (Some(0x118), 0x160, 0),
            Sm::Sm90 => (Some(0x208), 0x210, 0x400),
        };
        Abi {
            workgroup_size: 0,
            workgroup_count: 0xc,
            stack_pointer: 0x28,
            dynamic_shared_size: 0x2c,
            memory_descriptor,
            parameters,
            shared_base,
        }
    }
}

impl fmt::Display for Sm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
