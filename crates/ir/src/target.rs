//! What shared code may know about the machine that it compiles for.

use std::ops::RangeInclusive;

use crate::matrix::Arrangement;
use crate::{Error, FloatModes, Interface, Op, Result, Space, Type};

#[derive(Clone, Debug)]
pub struct Target {
    pub name: &'static str,
    pub subgroup_size: u32,
    pub limits: Limits,
    /// Whether the back end selects an operation, given the widths of its result and of its last operand. The optimiser
    /// expands the rest, and makes no access wider than this allows.
    pub is_native: fn(Op, Type, Type, &FloatModes) -> bool,
    /// The displacements that cost nothing.
    pub displacements: fn(Space) -> RangeInclusive<i32>,
    pub traits: Traits,
}

/// What [`Target::is_native`] cannot say, since it depends on more than the operation.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// A shuffle may take any lane. Without this, only one lane for all, or a constant mask below 32.
    pub permutes_lanes: bool,
    /// Native reductions and scans also work where some lanes are elsewhere.
    pub combines_apart: bool,
    /// Loops are worth unrolling a few times, for more loads in flight.
    pub unrolls_partly: bool,
    /// A branch around one access costs no more than the access.
    pub guards_accesses: bool,
    /// A global access takes any uniform base at no cost to the lanes, and not only an argument.
    pub has_scalar_addresses: bool,
    /// That of cooperative matrices. With `Tiles`, the target also loads and transposes tiles.
    pub arrangement: Arrangement,
}

impl Traits {
    pub const USUAL: Self = Self {
        permutes_lanes: true,
        combines_apart: false,
        unrolls_partly: true,
        guards_accesses: false,
        has_scalar_addresses: false,
        arrangement: Arrangement::Lines,
    };
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub workgroup_size: [u32; 3],
    pub invocations: u32,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub argument_bytes: u32,
    /// The lowest cap on a lane's registers that can be met.
    pub fewest_registers: u32,
    pub most_registers: u32,
    /// Whether a thread has one of those two numbers, and none between.
    pub has_two_sizes: bool,
}

impl Target {
    /// A machine that runs every operation, such as the interpreter.
    pub fn universal(subgroup_size: u32) -> Self {
        Self {
            name: "interp",
            subgroup_size,
            limits: Limits {
                workgroup_size: [1 << 16; 3],
                invocations: 1 << 16,
                shared_bytes: 1 << 24,
                private_bytes: 1 << 24,
                argument_bytes: 1 << 16,
                fewest_registers: 0,
                most_registers: u32::MAX,
                has_two_sizes: false,
            },
            is_native: |_, _, _, _| true,
            displacements: |_| -(1 << 23)..=(1 << 23) - 1,
            traits: Traits::USUAL,
        }
    }

    /// Nothing expands a [matrix operation](Op::is_matrix_op), so a reader uses only those that the target has.
    pub fn has_matrix_op(&self, op: Op) -> bool {
        (self.is_native)(op, Type::B32, Type::B32, &FloatModes::default())
    }

    /// Refuses a kernel whose launch the target cannot make.
    pub fn check_interface(&self, interface: &Interface) -> Result<()> {
        let (limits, kernel) = (&self.limits, &interface.name);
        for ((axis, size), limit) in ["x", "y", "z"].iter().zip(interface.workgroup_size).zip(limits.workgroup_size) {
            self.check_limit(kernel, &format!("lanes along {axis} in a workgroup"), size.into(), limit)?;
        }
        if interface.fixed_size().is_some() {
            self.check_limit(kernel, "lanes in a workgroup", interface.invocations(), limits.invocations)?;
        }
        self.check_limit(kernel, "bytes of arguments", interface.argument_size.into(), limits.argument_bytes)?;
        match interface.subgroup_size {
            // The optimiser makes smaller subgroups of clusters of lanes.
            Some(size)
                if size != self.subgroup_size && !(size.is_power_of_two() && size < self.subgroup_size.min(64)) =>
            {
                Err(Error::limit(format!(
                    "kernel `{kernel}` requires subgroups of {size} lanes, but those of {} have {}",
                    self.name, self.subgroup_size
                )))
            }
            _ => Ok(()),
        }
    }

    /// The most registers that a lane may have: the user's cap, or else the kernel's request if that can be met.
    pub fn register_cap(&self, interface: &Interface, users: Option<u32>) -> Result<u32> {
        let Limits { fewest_registers: fewest, most_registers: most, .. } = self.limits;
        match users.or(interface.requested_registers().filter(|&count| count >= fewest)) {
            Some(cap) if cap < fewest => {
                Err(Error::limit(format!("a cap of {cap} registers cannot be met: the least possible is {fewest}")))
            }
            cap => Ok(cap.unwrap_or(most).min(most)),
        }
    }

    /// The size of register file for a request, on a target with two: the largest within it, or else the smaller.
    pub fn register_file_for(&self, count: u32) -> u32 {
        if count < self.limits.most_registers { self.limits.fewest_registers } else { self.limits.most_registers }
    }

    /// A warning if the kernel or the user asks for a number of registers that the target does not have.
    pub fn check_register_request(&self, interface: &Interface, users: Option<u32>) -> Option<String> {
        let Limits { fewest_registers: fewest, most_registers: most, has_two_sizes, .. } = self.limits;
        let (kernel, target) = (&interface.name, self.name);
        if has_two_sizes {
            let count = users.or(interface.requested_registers()).filter(|count| ![fewest, most].contains(count))?;
            let size = self.register_file_for(count);
            return Some(format!(
                "kernel `{kernel}` gets {size} registers, not {count}: {target} has {fewest} or {most}"
            ));
        }
        let count = interface.requested_registers().filter(|count| !(fewest..=most).contains(count))?;
        Some(format!("kernel `{kernel}` requests {count} registers, which is ignored: {target} has {fewest} to {most}"))
    }

    pub fn check_limit(&self, kernel: &str, what: &str, needed: u64, limit: u32) -> Result<()> {
        if needed <= limit.into() {
            return Ok(());
        }
        Err(Error::limit(format!("kernel `{kernel}` needs {needed} {what}, but the limit of {} is {limit}", self.name)))
    }
}
