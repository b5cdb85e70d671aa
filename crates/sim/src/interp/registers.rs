//! The values of a workgroup's lanes, and the pure operations on them.

use std::cell::Cell;

use weftc_ir::float::{Denormals, Mode, Rounding};
use weftc_ir::{Alu, FloatModes, Type, eval};

use super::program::{Register, Step};

/// A lane's linear index in its workgroup. Lists of lanes are in order.
pub type Lane = u32;

const PLAIN_MODES: FloatModes = FloatModes([Mode::IEEE; 3]);

pub struct Registers {
    cells: Vec<Cell<u64>>,
    lanes: usize,
}

impl Registers {
    pub fn new(count: u32, lanes: usize) -> Self {
        Self { cells: vec![Cell::new(0); count as usize * lanes], lanes }
    }

    #[inline]
    pub fn row(&self, register: Register) -> &[Cell<u64>] {
        &self.cells[register as usize * self.lanes..][..self.lanes]
    }

    #[inline]
    pub fn get(&self, register: Register, lane: Lane) -> u64 {
        self.cells[register as usize * self.lanes + lane as usize].get()
    }

    #[inline]
    pub fn set(&self, register: Register, lane: Lane, bits: u64) {
        self.cells[register as usize * self.lanes + lane as usize].set(bits);
    }

    /// Reads all sources before it writes any destination.
    pub fn copy(&self, from: &[Register], to: &[Register], active: &[Lane], scratch: &mut Vec<u64>) {
        scratch.clear();
        let moves = || from.iter().zip(to).filter(|(from, to)| from != to);
        for (&from, _) in moves() {
            scratch.extend(active.iter().map(|&lane| self.get(from, lane)));
        }
        for ((_, &to), values) in moves().zip(scratch.chunks(active.len())) {
            active.iter().zip(values).for_each(|(&lane, &bits)| self.set(to, lane, bits));
        }
    }

    #[inline]
    fn map(&self, step: &Step, active: &[Lane], function: impl Fn([u64; 3]) -> u64) {
        let [a, b, c] = [0, 1, 2].map(|index: usize| self.row(step.args[index.min(step.args.len() - 1)]));
        let result = self.row(step.results[0]);
        if active.len() == self.lanes {
            for (((result, a), b), c) in result.iter().zip(a).zip(b).zip(c) {
                result.set(function([a.get(), b.get(), c.get()]));
            }
        } else {
            for lane in active.iter().map(|&lane| lane as usize) {
                result[lane].set(function([a[lane].get(), b[lane].get(), c[lane].get()]));
            }
        }
    }

    pub fn alu(&self, alu: Alu, step: &Step, active: &[Lane], modes: &FloatModes) {
        // A loop of its own for each common operation and the common modes lets the compiler fold the evaluator's dispatch.
        let has_plain_modes =
            modes.0.iter().all(|mode| mode.rounding == Rounding::NearestEven && mode.denormals != Denormals::Flush);
        macro_rules! specialise {
            ($($integer:ident $ty:ident $operand:ident,)*; $($float:ident $float_ty:ident $float_operand:ident,)*) => {
                match (alu, step.ty, step.operand) {
                    $((Alu::$integer, Type::$ty, Type::$operand) => specialise!($integer $ty $operand),)*
                    $((Alu::$float, Type::$float_ty, Type::$float_operand) if has_plain_modes => {
                        specialise!($float $float_ty $float_operand)
                    })*
                    _ => self.map(step, active, |args| eval::alu(alu, step.ty, step.operand, args, modes)),
                }
            };
            ($alu:ident $ty:ident $operand:ident) => {
                self.map(step, active, |args| eval::known_alu(Alu::$alu, Type::$ty, Type::$operand, args, &PLAIN_MODES))
            };
        }
        specialise! {
            IAdd B32 B32, ISub B32 B32, IMul B32 B32, UMulHi B32 B32, And B32 B32, Or B32 B32, Xor B32 B32, Not B32 B32,
            Shl B32 B32, UShr B32 B32, SShr B32 B32, UMin B32 B32, UMax B32 B32, SMin B32 B32, SMax B32 B32,
            ULt B1 B32, ULe B1 B32, SLt B1 B32, SLe B1 B32, IEq B1 B32, INe B1 B32, Select B32 B1,
            IAdd B64 B64, ISub B64 B64, IMul B64 B64, And B64 B64, Shl B64 B64, UShr B64 B64, ZExt B64 B32, SExt B64 B32,
            ULt B1 B64, SLt B1 B64, IEq B1 B64, INe B1 B64, Select B64 B1,
            And B1 B1, Or B1 B1, Xor B1 B1, Not B1 B1, SExt B32 B8,
            ;
            FAdd B32 B32, FMul B32 B32, FFma B32 B32, FNeg B32 B32, FAbs B32 B32, FMin B32 B32, FMax B32 B32,
            FLt B1 B32, FLe B1 B32, FEq B1 B32, FNe B1 B32, UToF B32 B32, SToF B32 B32, FRoundEven B32 B32,
            FRcp B32 B32, FRsq B32 B32, FSqrtApprox B32 B32, FExp2 B32 B32, FLog2 B32 B32, FSin B32 B32, FCos B32 B32,
            FAdd B64 B64, FMul B64 B64, FFma B64 B64, FNeg B64 B64,
        }
    }

    pub fn pack(&self, step: &Step, active: &[Lane]) {
        let width = step.operand.bits();
        for (&result, pieces) in step.results.iter().zip(step.args.chunks((64 / width) as usize)) {
            for &lane in active {
                let placed = (0..).zip(pieces).map(|(index, &piece)| self.get(piece, lane) << (index * width));
                self.set(result, lane, placed.sum());
            }
        }
    }

    pub fn extract(&self, piece: u8, step: &Step, active: &[Lane]) {
        let first_bit = u32::from(piece) * step.ty.bits();
        let (source, result) = (self.row(step.args[first_bit as usize / 64]), self.row(step.results[0]));
        for lane in active.iter().map(|&lane| lane as usize) {
            result[lane].set((source[lane].get() >> (first_bit % 64)) & step.ty.mask());
        }
    }
}
