//! Describes the contents of blocks for the host.

use weftc_ir::Result;
use weftc_ir::interface::{Field, Scalar};

use super::Reader;
use crate::types::{Elements, Kind, Layout, TypeId, width};
use crate::{BlockLayout, Run};

/// Bounds the work of describing a block, and so the size of the description.
const MAX_STEPS: u32 = 1024;

/// The type that all numbers of a block have, if there is one.
pub fn only_scalar(layout: &BlockLayout) -> Option<Scalar> {
    let mut scalars = layout.fixed.iter().chain(&layout.repeated).map(|run| run.scalar);
    scalars.next().filter(|&first| scalars.all(|scalar| scalar == first))
}

impl Reader<'_> {
    fn scalar_kind(&self, ty: TypeId) -> Option<Scalar> {
        match self.types[ty].kind {
            Kind::Number(scalar) => Some(scalar),
            Kind::Pointer { .. } => Some(Scalar::Address),
            _ => None,
        }
    }

    pub fn block_layout(&self, block: TypeId) -> Option<BlockLayout> {
        let (mut described, mut steps) = (BlockLayout::default(), 0);
        for index in 0..self.types.members(block).len() as u32 {
            let (member, offset, layout) = self.types.member(block, index, Layout::Explicit).ok()?;
            match self.types.elements(member.ty, layout) {
                Some(Elements { ty, count: None, stride }) => {
                    described.stride = stride;
                    self.add_runs(&mut described.repeated, &mut steps, ty, layout, offset)?;
                }
                _ => self.add_runs(&mut described.fixed, &mut steps, member.ty, layout, offset)?,
            }
        }
        Some(described)
    }

    fn add_runs(&self, runs: &mut Vec<Run>, steps: &mut u32, ty: TypeId, layout: Layout, offset: u32) -> Option<()> {
        *steps = Some(*steps + 1).filter(|&steps| steps <= MAX_STEPS)?;
        if let Some(scalar) = self.scalar_kind(ty) {
            match runs.last_mut() {
                Some(last) if last.scalar == scalar && end_of(last) == u64::from(offset) => last.count += 1,
                _ => runs.push(Run { offset, scalar, count: 1 }),
            }
        } else if let Some(Elements { ty: element, count, stride }) = self.types.elements(ty, layout) {
            for index in 0..count? {
                self.add_runs(runs, steps, element, layout, offset.checked_add(index.checked_mul(stride)?)?)?;
                // If the first element fills its stride with one run, the others only lengthen that.
                let fills =
                    |last: &&mut Run| last.offset <= offset && end_of(last) == u64::from(offset) + u64::from(stride);
                if let Some(last) = runs.last_mut().filter(|last| index == 0 && fills(last)) {
                    last.count = last.count.checked_add(self.types[ty].scalars - self.types[element].scalars)?;
                    break;
                }
            }
        } else {
            for index in 0..self.types.members(ty).len() as u32 {
                let (member, at, layout) = self.types.member(ty, index, layout).ok()?;
                self.add_runs(runs, steps, member.ty, layout, offset.checked_add(at)?)?;
            }
        }
        Some(())
    }

    /// Names each scalar by its path, as in `light.color[2]`. A member without a name goes by its position.
    pub fn add_fields(
        &self,
        fields: &mut Vec<Field>,
        path: String,
        ty: TypeId,
        layout: Layout,
        offset: u32,
    ) -> Result<()> {
        if let Some(scalar) = self.scalar_kind(ty) {
            fields.push(Field { name: Some(path), offset, scalar });
        } else if self.types[ty].scalars == 0 {
        } else if let Some(elements) = self.types.elements(ty, layout) {
            for index in 0..elements.count.unwrap_or(0) {
                let at = offset.wrapping_add(index.wrapping_mul(elements.stride));
                self.add_fields(fields, format!("{path}[{index}]"), elements.ty, layout, at)?;
            }
        } else {
            for index in 0..self.types.members(ty).len() as u32 {
                let (member, at, layout) = self.types.member(ty, index, layout)?;
                let name = self.module.annotations.member_name(self.types[ty].id, index);
                let name = name.unwrap_or_else(|| index.to_string());
                let path = if path.is_empty() { name } else { format!("{path}.{name}") };
                self.add_fields(fields, path, member.ty, layout, offset.wrapping_add(at))?;
            }
        }
        Ok(())
    }
}

fn end_of(run: &Run) -> u64 {
    u64::from(run.offset) + u64::from(run.count) * u64::from(width(run.scalar).bytes())
}
