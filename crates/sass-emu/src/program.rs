//! A kernel, decoded once.

use crate::hazards::{self, Footprint};
use crate::spaces::MODULE_DATA;
use std::fmt;
use weftc_sass::cubin::{Cubin, Kernel};
use weftc_sass::timing::{self, Timing};
use weftc_sass::{Accesses, File, INST_BYTES, Inst, Opcode, Operand, OperandKind, Sm, accesses, decode, encode};
use weftc_sim::Memory;

/// The registers that a kernel must declare beyond those that it names.
const HIDDEN_REGISTERS: u32 = 2;
const MOST_STACK_BYTES: u32 = 512 << 10;

pub struct Program {
    pub sm: Sm,
    pub kernel: Kernel,
    pub steps: Vec<Step>,
    /// Constant banks 3 and 4.
    pub constants: Vec<u8>,
    pub addresses: Vec<u8>,
    /// The module's global data, whose addresses have [`MODULE_DATA`] added.
    pub globals: Memory,
}

/// An instruction and what is known about it beforehand.
pub struct Step {
    pub index: usize,
    pub inst: Inst,
    pub accesses: Accesses,
    pub timing: Timing,
    pub footprint: Footprint,
    /// It is far enough from all that lie straight before it, whichever lanes run them.
    pub is_spaced: bool,
}

impl Program {
    pub fn new(cubin: &Cubin, kernel: &Kernel) -> Result<Program, String> {
        let (sm, name) = (cubin.sm, &kernel.name);
        if kernel.registers > 255 || kernel.stack_bytes > MOST_STACK_BYTES {
            return Err(format!("kernel `{name}` declares more registers or stack than a lane can have"));
        }
        let mut steps = Vec::new();
        for (pc, word) in kernel.words() {
            let mut step =
                Step::new(sm, kernel, pc, word).map_err(|cause| format!("kernel `{name}`, at {pc:#06x}: {cause}"))?;
            step.is_spaced = hazards::is_spaced(sm, &steps, &step);
            steps.push(step);
        }
        let mut globals = Memory::new();
        let base = globals.allocate(cubin.globals.len() as u64).map_err(|fault| fault.to_string())?;
        globals.write(base, &cubin.globals).map_err(|fault| fault.to_string())?;
        let addresses = cubin
            .global_slots
            .iter()
            .flat_map(|offset| offset.wrapping_add(MODULE_DATA + base).to_le_bytes())
            .collect();
        Ok(Program { sm, kernel: kernel.clone(), steps, constants: cubin.constants.clone(), addresses, globals })
    }
}

impl Step {
    fn new(sm: Sm, kernel: &Kernel, pc: u32, word: u128) -> Result<Step, Box<dyn std::error::Error>> {
        let inst = decode(sm, word, pc)?;
        // Refuses odd pairs and control fields that mean nothing.
        encode(sm, &inst, pc)?;
        let accesses = accesses(sm, &inst)?;
        for access in accesses.iter().filter(|access| access.file == File::R) {
            let last = u32::from(access.first + access.count - 1);
            if last + HIDDEN_REGISTERS >= kernel.registers {
                let (needed, declared) = (last + 1 + HIDDEN_REGISTERS, kernel.registers);
                return Err(format!(
                    "`{inst}` uses R{last}, which needs {needed} registers, but {declared} are declared"
                )
                .into());
            }
        }
        if inst.opcode == Opcode::BAR && number(&inst.operands[0]) >= kernel.barriers.into() {
            return Err(format!("`{inst}` uses a barrier beyond the {} that are declared", kernel.barriers).into());
        }
        let timing = timing::of(sm, inst.opcode, inst.mods);
        let footprint = Footprint::new(sm, &accesses);
        Ok(Step { index: (pc / INST_BYTES) as usize, inst, accesses, timing, footprint, is_spaced: false })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` at {:#06x}", self.inst, self.index as u32 * INST_BYTES)
    }
}

/// An immediate, a target or a register's index.
pub fn number(operand: &Operand) -> u32 {
    match operand.kind {
        OperandKind::Immediate(number) | OperandKind::Target(number) => number,
        OperandKind::Register(_, index) => index.into(),
        OperandKind::Constant { offset, .. } => offset.into(),
        OperandKind::Special(register) => register as u32,
    }
}
