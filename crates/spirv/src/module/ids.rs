//! A table keyed by SPIR-V id.

use weftc_ir::Result;

use crate::malformed;

/// Optimised modules use few of their ids, so only a small slot exists for each.
pub struct IdMap<T> {
    /// One more than the index of the item, or zero.
    slots: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> IdMap<T> {
    pub fn new(bound: u32) -> Self {
        Self { slots: vec![0; bound as usize], items: Vec::with_capacity(256) }
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<T> {
        self.items.get(self.slots.get(id as usize)?.wrapping_sub(1) as usize).copied()
    }

    #[inline]
    pub fn set(&mut self, id: u32, item: T) -> Result<()> {
        let slot = self.slots.get_mut(id as usize).ok_or_else(|| malformed(format!("%{id} is beyond the id bound")))?;
        self.items.push(item);
        *slot = self.items.len() as u32;
        Ok(())
    }
}
