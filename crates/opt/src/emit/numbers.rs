//! The table that finds an equal pure instruction.

use weftc_ir::{Function, Op, Type, Value};

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Never zero in an entry that is in use.
    hash: u32,
    value: u32,
}

/// An open-addressed table. It holds no keys, only hashes: the instructions themselves are compared.
pub struct Numbers {
    entries: Vec<Entry>,
    used: usize,
}

impl Numbers {
    pub fn with_capacity(count: usize) -> Self {
        Self { entries: vec![Entry::default(); (2 * count).next_power_of_two().max(64)], used: 0 }
    }

    /// The latest value that equals this instruction. If there is none, `fresh` becomes it. The caller may replace it.
    #[inline]
    pub fn entry(&mut self, function: &Function, op: Op, ty: Type, args: &[Value], fresh: Value) -> Slot<'_> {
        if 3 * self.used > 2 * self.entries.len() {
            self.grow();
        }
        let (hash, mask) = (hash(op, ty, args), self.entries.len() - 1);
        let mut index = hash as usize & mask;
        loop {
            let entry = self.entries[index];
            let known = Value::from_u32(entry.value);
            if entry.hash == 0 {
                self.entries[index] = Entry { hash, value: fresh.as_u32() };
                self.used += 1;
                break;
            }
            if entry.hash == hash
                && function[known].ty == ty
                && function[known].op == op
                && function.args(known) == args
            {
                break;
            }
            index = (index + 1) & mask;
        }
        Slot(&mut self.entries[index].value)
    }

    fn grow(&mut self) {
        let larger = vec![Entry::default(); 4 * self.entries.len()];
        let mask = larger.len() - 1;
        for entry in std::mem::replace(&mut self.entries, larger).into_iter().filter(|entry| entry.hash != 0) {
            let mut index = entry.hash as usize & mask;
            while self.entries[index].hash != 0 {
                index = (index + 1) & mask;
            }
            self.entries[index] = entry;
        }
    }
}

pub struct Slot<'a>(&'a mut u32);

impl Slot<'_> {
    pub fn get(&self) -> Value {
        Value::from_u32(*self.0)
    }

    pub fn set(self, value: Value) {
        *self.0 = value.as_u32();
    }
}

#[inline]
fn hash(op: Op, ty: Type, args: &[Value]) -> u32 {
    let code = match op {
        Op::Alu(alu) => alu as u64,
        Op::Extract(piece) => 256 + u64::from(piece),
        _ => 512,
    };
    let mix =
        |state: u64, arg: &Value| (state.rotate_left(23) ^ u64::from(arg.as_u32())).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (args.iter().fold(code << 8 | ty as u64, mix) >> 32) as u32 | 1 << 31
}
