//! The scheduling fields that every instruction carries.

use std::fmt;
use weftc_isa::Bits;

pub const MAX_STALL: u8 = 15;
pub const SCOREBOARDS: u8 = 6;

const fn field(start: u8, length: u8) -> Bits {
    Bits([(start, length), (0, 0), (0, 0)])
}

const STALL: Bits = field(105, 4);
const STAY: Bits = field(109, 1);
const WRITE_SCOREBOARD: Bits = field(110, 3);
const READ_SCOREBOARD: Bits = field(113, 3);
const WAIT_MASK: Bits = field(116, 6);
const REUSE: Bits = field(FIRST_REUSE_BIT, 4);
const NO_SCOREBOARD: u8 = 7;
pub(crate) const FIRST_REUSE_BIT: u8 = 122;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// Cycles until the warp's next instruction may issue, from 1. Zero waits until the fixed-latency pipes are empty.
    pub stall: u8,
    /// Lets the scheduler turn to another warp. Stalls of 0 and over 11 always do.
    pub yields: bool,
    /// Counts this instruction until its results are written.
    pub write_scoreboard: Option<u8>,
    /// Counts this instruction until its sources are read.
    pub read_scoreboard: Option<u8>,
    /// The scoreboards that must be zero before this instruction issues.
    pub wait_mask: u8,
    /// A bit for each `Access::reuse_slot` whose register stays cached for the next instruction. Not with a yield.
    pub reuse: u8,
}

impl Default for Control {
    fn default() -> Self {
        Control::stall(1)
    }
}

impl Control {
    pub const fn stall(stall: u8) -> Control {
        Control { stall, yields: false, write_scoreboard: None, read_scoreboard: None, wait_mask: 0, reuse: 0 }
    }

    pub fn ends_turn(self) -> bool {
        self.yields || !(1..=11).contains(&self.stall)
    }

    pub fn to_bits(self) -> Result<u128, &'static str> {
        if self.stall > MAX_STALL {
            return Err("the stall count is over 15");
        }
        if self.write_scoreboard.max(self.read_scoreboard) >= Some(SCOREBOARDS) || self.wait_mask >> SCOREBOARDS != 0 {
            return Err("there are only 6 scoreboards");
        }
        if self.reuse != 0 && self.ends_turn() {
            return Err("an instruction that yields cannot keep a register for reuse");
        }
        Ok(STALL.place(self.stall.into())
            | STAY.place((!self.ends_turn()).into())
            | WRITE_SCOREBOARD.place(self.write_scoreboard.unwrap_or(NO_SCOREBOARD).into())
            | READ_SCOREBOARD.place(self.read_scoreboard.unwrap_or(NO_SCOREBOARD).into())
            | WAIT_MASK.place(self.wait_mask.into())
            | REUSE.place(self.reuse.into()))
    }

    pub fn from_word(word: u128) -> Control {
        let scoreboard = |field: Bits| Some(field.read(word) as u8).filter(|&number| number != NO_SCOREBOARD);
        Control {
            stall: STALL.read(word) as u8,
            yields: STAY.read(word) == 0,
            write_scoreboard: scoreboard(WRITE_SCOREBOARD),
            read_scoreboard: scoreboard(READ_SCOREBOARD),
            wait_mask: WAIT_MASK.read(word) as u8,
            reuse: REUSE.read(word) as u8,
        }
    }
}

/// Such as `stall=2 yield write=1 read=2 wait=0,5`. Reuse is shown on the operands.
impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "stall={}{}", self.stall, if self.yields { " yield" } else { "" })?;
        if let Some(scoreboard) = self.write_scoreboard {
            write!(f, " write={scoreboard}")?;
        }
        if let Some(scoreboard) = self.read_scoreboard {
            write!(f, " read={scoreboard}")?;
        }
        let mut waits = (0..SCOREBOARDS).filter(|scoreboard| self.wait_mask >> scoreboard & 1 != 0).enumerate();
        waits.try_for_each(|(nth, scoreboard)| write!(f, "{}{scoreboard}", if nth == 0 { " wait=" } else { "," }))
    }
}
