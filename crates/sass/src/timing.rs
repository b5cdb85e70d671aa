//! When an instruction may issue. `docs/nvidia-timing.md` says where the figures come from.
//!
//! A distance is the least sum of stall counts from one instruction up to, but without, a later one.

use crate::{File, GUARD, Mod, Mods, Opcode, Sm};

/// The least distance from an instruction that counts on a scoreboard to one that waits for it.
pub const SCOREBOARD_DELAY: u8 = 2;

/// No distance is longer.
pub const LONGEST_DISTANCE: u8 = 15;

/// Instructions with the same distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Alu,
    Fma,
    WideMultiply,
    /// `IMAD.HI`, whose result is the later word of a wide multiply.
    HighMultiply,
    Half,
    HalfCompare,
    HalfToFloat,
    HalfMma,
    Double,
    /// `CS2R` of a pair.
    Clock,
    /// Reads its predicates as early as a guard.
    Vote,
    /// `R2P`.
    ToPredicates,
    Branch,
    /// Variable latency, without an address.
    Queued,
    Memory,
    Uniform,
    UniformLoad,
    UniformMove,
    UniformVote,
    /// `R2UR`, where it has a fixed latency.
    ToUniform,
}

/// The unit that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pipe {
    Alu,
    /// Either half of the multiply-add unit.
    Fma,
    /// The half of it that also does integers.
    FmaHeavy,
    Half,
    Double,
    Transcendental,
    Memory,
    Uniform,
    Branch,
}

impl Pipe {
    pub const COUNT: usize = Pipe::Branch as usize + 1;
}

/// Instructions of one queue read their sources in order, and write their results in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    Transcendental,
    Double,
    Shared,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub class: Class,
    pub pipe: Pipe,
    /// Cycles for which the pipe is busy. The hardware keeps to this by itself.
    pub issue_interval: u8,
    /// Typical cycles until the result can be used: a guide for scheduling, not a guarantee.
    pub latency: u16,
    /// Its results must be waited for on a scoreboard.
    pub write_scoreboard: bool,
    /// Its register sources (R and UR) may be overwritten only after a wait on its read or write scoreboard.
    pub read_scoreboard: bool,
    pub queue: Option<Queue>,
    /// The least stall count of the instruction itself.
    pub least_stall: u8,
}

/// One register of one operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    pub class: Class,
    /// A position in `Inst::operands`, or [`GUARD`].
    pub operand: u8,
    /// 1 for the upper register of a pair. Where it is not known, 1 is safe for a writer and 0 for a reader.
    pub word: u8,
}

impl Port {
    /// The port that behaves the same towards a file, among fewer classes.
    fn simplified(self, file: File, is_write: bool) -> Port {
        match (self.class, file) {
            (Class::HighMultiply, _) => {
                Port { class: Class::WideMultiply, word: if is_write { 1 } else { self.word }, ..self }
            }
            (Class::ToPredicates | Class::ToUniform, File::R) => Port { class: Class::Alu, ..self },
            _ => self,
        }
    }
}

const fn fixed(class: Class, pipe: Pipe, issue_interval: u8, latency: u16) -> Timing {
    let (write_scoreboard, read_scoreboard) = (false, false);
    Timing { class, pipe, issue_interval, latency, write_scoreboard, read_scoreboard, queue: None, least_stall: 1 }
}

const fn variable(class: Class, pipe: Pipe, issue_interval: u8, latency: u16, queue: Option<Queue>) -> Timing {
    Timing { write_scoreboard: true, read_scoreboard: true, queue, ..fixed(class, pipe, issue_interval, latency) }
}

pub fn of(sm: Sm, opcode: Opcode, mods: Mods) -> Timing {
    use Opcode::*;
    let has_fast_doubles = matches!(sm, Sm::Sm80 | Sm::Sm90);
    let memory = |latency, queue| variable(Class::Memory, Pipe::Memory, 4, latency, queue);
    let branch = |least_stall| Timing { least_stall, ..fixed(Class::Branch, Pipe::Branch, 2, 6) };
    match opcode {
        IMAD if mods.has(Mod::WIDE) => fixed(Class::WideMultiply, Pipe::FmaHeavy, 4, 5),
        IMAD if mods.has(Mod::HI) => fixed(Class::HighMultiply, Pipe::FmaHeavy, 4, 5),
        R2P => fixed(Class::ToPredicates, Pipe::Alu, 2, 5),
        IMAD | IDP | VIADD => fixed(Class::Fma, Pipe::FmaHeavy, 2, 4),
        FADD | FMUL | FFMA => fixed(Class::Fma, Pipe::Fma, if sm >= Sm::Sm86 { 1 } else { 2 }, 4),
        CS2R if !mods.has(Mod::_32) => fixed(Class::Clock, Pipe::Alu, 4, 6),
        MOV | SEL | FSEL | PRMT | IADD3 | LEA | LOP3 | PLOP3 | SHF | IABS | IMNMX | VIMNMX | VIADDMNMX | ISETP
        | BMSK | SGXT | FMNMX | FSETP | FSET | F2FP | I2FP | CS2R | NOP => fixed(Class::Alu, Pipe::Alu, 2, 4),
        VOTE | P2R => fixed(Class::Vote, Pipe::Alu, 2, 4),
        HADD2 if mods.has(Mod::F32) => fixed(Class::HalfToFloat, Pipe::Half, 2, 5),
        HFMA2 if mods.has(Mod::MMA) => fixed(Class::HalfMma, Pipe::Double, 2, 8),
        HADD2 | HMUL2 | HFMA2 => fixed(Class::Half, Pipe::Half, 2, 5),
        HSETP2 | HSET2 | HMNMX2 => fixed(Class::HalfCompare, Pipe::Half, 2, 5),
        DADD | DMUL | DFMA | DSETP if has_fast_doubles => fixed(Class::Double, Pipe::Double, 2, 8),
        DADD | DMUL | DFMA | DSETP => variable(Class::Queued, Pipe::Double, 64, 48, Some(Queue::Double)),
        F2F | F2I | I2F | FRND if mods.has(Mod::F64) || mods.has(Mod::U64) || mods.has(Mod::S64) => {
            let queue = if has_fast_doubles { Queue::Transcendental } else { Queue::Double };
            variable(Class::Queued, Pipe::Transcendental, 16, 24, Some(queue))
        }
        MUFU | F2F | F2I | I2F | FRND | POPC | FLO | BREV | FCHK => {
            variable(Class::Queued, Pipe::Transcendental, 8, 18, Some(Queue::Transcendental))
        }
        R2UR if sm >= Sm::Sm90 => fixed(Class::ToUniform, Pipe::Alu, 2, 13),
        S2R | S2UR | R2UR | REDUX | MATCH => variable(Class::Queued, Pipe::Memory, 4, 24, None),
        LDC => variable(Class::Queued, Pipe::Memory, 4, 30, Some(Queue::Constant)),
        LDS | STS | SHFL => memory(26, Some(Queue::Shared)),
        ATOMS => memory(40, Some(Queue::Shared)),
        LDL | STL | B2R => memory(40, None),
        LDG | LD | STG | ST | ATOMG | ATOM | REDG => memory(300, None),
        BAR | MEMBAR => Timing { least_stall: if sm >= Sm::Sm80 { 6 } else { 5 }, ..memory(30, None) },
        CCTL => Timing { least_stall: 11, ..memory(30, None) },
        BMOV => Timing { least_stall: 5, ..variable(Class::Branch, Pipe::Branch, 4, 20, None) },
        BSSY => branch(1),
        BRA | BSYNC | BREAK | WARPSYNC | ENDCOLLECTIVE | YIELD | CALL | RET | EXIT | ERRBAR | CGAERRBAR => branch(5),
        DEPBAR => branch(4),
        ULDC => fixed(Class::UniformLoad, Pipe::Uniform, 2, 2),
        UMOV => fixed(Class::UniformMove, Pipe::Uniform, 2, 2),
        VOTEU => fixed(Class::UniformVote, Pipe::Uniform, 2, 2),
        USEL | UPRMT | UIADD3 | UIMAD | ULEA | ULOP3 | UPLOP3 | USHF | UISETP | UPOPC | UFLO | UBREV | UBMSK
        | USGXT => fixed(Class::Uniform, Pipe::Uniform, 2, 6),
    }
}

/// Whether an instruction with [`Timing::read_scoreboard`] reads sources of this file after it has issued.
pub fn is_read_late(file: File) -> bool {
    matches!(file, File::R | File::UR)
}

/// The position of `IMAD`'s addend, which the wide forms read late.
const ADDEND: u8 = 4;

/// The distance from a write to a read of the same register. A writer with a scoreboard needs only the wait.
pub fn read_after_write(_sm: Sm, file: File, writer: Port, reader: Port) -> u8 {
    use Class::*;
    let (writer, reader) = (writer.simplified(file, true), reader.simplified(file, false));
    match file {
        _ if matches!(writer.class, Branch | Queued | Memory) => 1,
        File::R => register_distance(writer, reader),
        File::P => {
            let is_slow = matches!(writer.class, Double | HalfMma);
            match (writer.class, reader.class) {
                (_, Vote | UniformVote | Branch | Queued | Memory) => 13 + u8::from(is_slow),
                _ if reader.operand == GUARD => 13 + u8::from(is_slow),
                _ if is_slow => 6,
                (_, Double | HalfMma | Half | HalfCompare) => 13,
                (Alu | Vote, Alu) | (Fma | WideMultiply, Fma | WideMultiply) => 4,
                _ => 5,
            }
        }
        File::UR => match (writer.class, reader.class) {
            (ToUniform, UniformLoad) => 15,
            (ToUniform, _) => 13,
            (Uniform, Uniform) => 4,
            (Uniform, UniformMove) => 7,
            (Uniform, UniformLoad) => 12,
            (Uniform, Branch) => 10,
            (Uniform, Queued | Memory | Double) => 9,
            (Uniform, _) => 6,
            (_, UniformLoad) => 5,
            (_, Branch) => 3,
            _ => 2,
        },
        File::UP => match (writer.class, reader.class) {
            (Uniform, _) if reader.operand == GUARD => 11,
            _ if reader.operand == GUARD => 5,
            (Uniform, Uniform) => 4,
            (Uniform, _) => 6,
            _ => 1,
        },
        File::B => 1,
    }
}

fn register_distance(writer: Port, reader: Port) -> u8 {
    use Class::*;
    let is_slow = matches!(writer.class, Double | HalfMma);
    let is_early = writer.class == WideMultiply && writer.word == 0;
    let between_fast_pipes = |same_pipe: bool| match writer.class {
        _ if is_slow => 10,
        Clock => 6,
        _ => 5 - u8::from(same_pipe) - 2 * u8::from(is_early),
    };
    let from_multiplier = matches!(writer.class, Fma | WideMultiply);
    match reader.class {
        Branch | Queued => 4 + 2 * u8::from(is_slow),
        Memory => 5 + 2 * u8::from(is_slow),
        Double | HalfMma => 6 + 2 * u8::from(is_slow),
        Alu | Vote => between_fast_pipes(matches!(writer.class, Alu | Vote)),
        WideMultiply if reader.operand == ADDEND => {
            (between_fast_pipes(from_multiplier) - 2 * reader.word.min(1)).max(2)
        }
        WideMultiply if writer.class == WideMultiply => 4 + 2 * writer.word.min(1),
        Fma | WideMultiply => between_fast_pipes(from_multiplier),
        Half | HalfCompare => between_fast_pipes(writer.class == reader.class),
        _ => between_fast_pipes(false),
    }
}

/// The distance between two writes of the same register. `is_guarded` says whether either may be skipped.
pub fn write_after_write(_sm: Sm, file: File, first: Port, second: Port, is_guarded: bool) -> u8 {
    use Class::*;
    let (first, second) = (first.simplified(file, true), second.simplified(file, true));
    let (plain, guarded) = match (file, first.class, second.class) {
        (_, Branch | Queued | Memory, _) | (File::B, ..) => (1, 1),
        (File::R, Double | HalfMma, Branch | Queued | Memory) => (1, 10),
        (File::R, _, Branch | Queued | Memory) => (1, 6),
        (File::R, Double | HalfMma, Double | HalfMma) => (2, 2),
        (File::R, Double | HalfMma, WideMultiply) => (5, 8),
        (File::R, Double | HalfMma, _) => (3, 6),
        (File::R, Clock, WideMultiply) => (1, 4),
        (File::R, WideMultiply, WideMultiply) => (1, 2),
        (File::R, _, WideMultiply) if second.word == 0 => (1, 3),
        (File::R, Clock, _) | (File::R, WideMultiply, Fma) => (1, 2),
        (File::R, ..) => (1, 1),
        (File::P, _, Branch | Queued | Memory) => (2, 13),
        (File::P, Double, Double) | (File::P, HalfCompare, HalfCompare) => (1, 1),
        (File::P, _, HalfCompare) => (2, 10),
        (File::P, _, Double) => (2, 7),
        (File::P, Double, _) => (2, 2),
        (File::P, ..) => (1, 1),
        (_, ToUniform, ToUniform) => (1, 1),
        (_, ToUniform, _) => (13, 13),
        (_, Uniform, Queued | ToUniform) => (4, 11),
        (_, _, Queued | ToUniform) => (4, 4),
        (_, Uniform, UniformLoad | UniformMove | UniformVote) => (7, 7),
        _ => (1, 1),
    };
    if is_guarded { guarded } else { plain }
}

/// The distance from a read to a write of the same register. A reader with a scoreboard needs the wait as well.
pub fn write_after_read(_sm: Sm, file: File, reader: Port, writer: Port) -> u8 {
    use Class::*;
    match (file, reader.class, writer.class) {
        (File::R, Branch | Queued | Memory, _) => 1,
        (File::R, _, Branch | Queued | Memory) => 2,
        (File::UR, Uniform, UniformLoad | UniformMove | UniformVote) => 3,
        (File::UP, _, UniformVote) => 2,
        _ => 1,
    }
}
