//! Buffers and push constants, and their places in the argument block.

use spirv::{Decoration, StorageClass};
use weftc_ir::interface::{Argument, ArgumentKind, BUFFER_ALIGN, Buffer, Scalar};
use weftc_ir::{Error, Op, Result, Space, Type, Value};

use super::Reader;
use super::pointers::{Place, Pointer};
use super::reflection::only_scalar;
use super::variables::{GlobalVariable, MAX_ALIGN};
use crate::module::EntryPoint;
use crate::module::facts::Writes;
use crate::types::{Kind, Layout, Qualifiers, TypeId};
use crate::{Binding, malformed};

/// How many buffers a launch can give to an array of buffers whose length the module leaves open.
pub const RUNTIME_BUFFER_ARRAY_LENGTH: u32 = 32;
/// An address and a length.
const BUFFER_ARGUMENT_SIZE: u32 = 16;
/// More than any target takes.
const MAX_ARGUMENT_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub struct Resources {
    slots: Vec<Slot>,
    pub push_size: u32,
    pub uses_push_constants: bool,
}

/// A binding. Several variables may view it.
struct Slot {
    binding: Binding,
    offset: u32,
    /// `None` for a single buffer.
    count: Option<u32>,
    /// How many buffers a launch must give if the kernel uses the binding.
    least: u32,
    read_only: bool,
    is_written: bool,
    element: Option<Scalar>,
}

impl Resources {
    pub fn bindings(&mut self) -> Vec<Binding> {
        self.slots.drain(..).map(|slot| slot.binding).collect()
    }
}

impl Reader<'_> {
    /// Push constants come first, then the buffers in order of set and binding. Also gives the block's size.
    pub fn lay_out_arguments(&mut self, entry: &EntryPoint) -> Result<(Vec<Argument>, u32)> {
        let mut arguments = Vec::from_iter(self.push_constant_argument(entry)?);
        self.resources.push_size = arguments.first().map_or(0, |push| push.size);
        let mut slots = Vec::new();
        for &variable in &self.variables {
            if matches!(variable.class, StorageClass::Uniform | StorageClass::StorageBuffer) {
                self.add_view(&mut slots, variable)?;
            }
        }
        slots.sort_by_key(|slot| (slot.binding.set, slot.binding.binding));
        let mut offset = self.resources.push_size.next_multiple_of(BUFFER_ARGUMENT_SIZE);
        for slot in &mut slots {
            slot.offset = offset;
            for index in 0..slot.count.unwrap_or(1) {
                let (Binding { set, binding, .. }, Slot { read_only, element, .. }) = (&slot.binding, &*slot);
                let index = slot.count.map(|_| index);
                let buffer = Buffer { set: *set, binding: *binding, index, read_only: *read_only, element: *element };
                let (name, kind) = (slot.binding.names.first().cloned(), ArgumentKind::Buffer(buffer));
                arguments.push(Argument { name, offset, size: BUFFER_ARGUMENT_SIZE, kind });
                offset = check_argument_size(offset + BUFFER_ARGUMENT_SIZE)?;
            }
        }
        self.resources.slots = slots;
        Ok((arguments, offset))
    }

    fn set_and_binding(&self, variable: u32) -> Result<(u32, u32)> {
        let decorations = self.module.annotations.of(variable);
        let binding = decorations.get(Decoration::Binding);
        let binding = binding.ok_or_else(|| malformed(format!("the buffer %{variable} has no binding")))?;
        Ok((decorations.get(Decoration::DescriptorSet).unwrap_or_default(), binding))
    }

    /// A buffer variable's block, and if it is an array of buffers, the length that it states.
    fn block_of(&self, variable: GlobalVariable) -> (TypeId, Option<Option<u32>>) {
        match self.types[variable.pointee].kind {
            Kind::Array { element, count, .. } => (element, Some(count)),
            _ => (variable.pointee, None),
        }
    }

    fn qualifiers_of(&self, variable: GlobalVariable) -> Qualifiers {
        let (block, _) = self.block_of(variable);
        let is_uniform = variable.class == StorageClass::Uniform
            && !self.module.annotations.of(self.types[block].id).has(Decoration::BufferBlock);
        let non_writable = is_uniform || self.types.members(block).iter().all(|member| member.qualifiers.non_writable);
        Qualifiers { non_writable, ..Qualifiers::default() }.with(self.module.annotations.of(variable.id))
    }

    fn add_view(&self, slots: &mut Vec<Slot>, variable: GlobalVariable) -> Result<()> {
        let (set, binding) = self.set_and_binding(variable.id)?;
        let (block, array) = self.block_of(variable);
        let position = slots.iter().position(|slot| (slot.binding.set, slot.binding.binding) == (set, binding));
        let layout = self.block_layout(block);
        let element = layout.as_ref().and_then(only_scalar);
        let position = position.unwrap_or_else(|| {
            let binding = Binding { set, binding, names: Vec::new(), required: 0, layout };
            slots.push(Slot { binding, offset: 0, count: None, least: 1, read_only: true, is_written: false, element });
            slots.len() - 1
        });
        let slot = &mut slots[position];
        slot.count = slot.count.max(array.map(|count| count.unwrap_or(RUNTIME_BUFFER_ARRAY_LENGTH).max(1)));
        slot.element = slot.element.filter(|_| slot.element == element);
        slot.least = slot.least.max(array.flatten().unwrap_or(1));
        slot.read_only &= self.qualifiers_of(variable).non_writable;
        slot.is_written |= self.module.facts.writes(variable.id) != Writes::Nothing;

        let (annotations, block_id) = (&self.module.annotations, self.types[block].id);
        let only_member = annotations.member_name(block_id, 0).filter(|_| self.types.members(block).len() == 1);
        for name in [annotations.name(variable.id), only_member, annotations.name(block_id)].into_iter().flatten() {
            if !slot.binding.names.contains(&name) {
                slot.binding.names.push(name);
            }
        }
        Ok(())
    }

    /// An entry point uses at most one block. Before SPIR-V 1.4 it does not say which, and the largest covers them all.
    fn push_constant_argument(&self, entry: &EntryPoint) -> Result<Option<Argument>> {
        let blocks = self.variables.iter().filter(|variable| variable.class == StorageClass::PushConstant);
        let sized = blocks.map(|variable| (variable, self.types.extent(variable.pointee, Layout::Explicit)));
        let Some((variable, size)) =
            sized.max_by_key(|&(variable, size)| (entry.interface.contains(&variable.id), size))
        else {
            return Ok(None);
        };
        self.types.require_explicit_layout(variable.pointee)?;
        check_argument_size(size.max(self.types[variable.pointee].scalars))?;
        let mut fields = Vec::new();
        self.add_fields(&mut fields, String::new(), variable.pointee, Layout::Explicit, 0)?;
        let name = self.module.annotations.name(variable.id);
        Ok(Some(Argument { name, offset: 0, size, kind: ArgumentKind::Value(fields) }))
    }

    pub fn push_constant_pointer(&mut self, pointee: TypeId) -> Result<Pointer> {
        self.resources.uses_push_constants = true;
        self.types.require_explicit_layout(pointee)?;
        let pointer = Pointer::new(pointee, Place::Memory(Space::Argument), self.emit.u32(0), MAX_ALIGN);
        Ok(Pointer { layout: Layout::Explicit, ..pointer })
    }

    pub fn buffer_variable_pointer(&mut self, variable: GlobalVariable) -> Result<Pointer> {
        let (key, (block, array)) = (self.set_and_binding(variable.id)?, self.block_of(variable));
        self.types.require_explicit_layout(block)?;
        let mut qualifiers = self.qualifiers_of(variable);
        let slot = self.resources.slots.iter_mut().find(|slot| (slot.binding.set, slot.binding.binding) == key);
        let slot = slot.ok_or_else(|| malformed("a constant depends on a buffer"))?;
        slot.binding.required = slot.least;
        qualifiers.aliased |= slot.is_written;
        let place = Place::Buffers { offset: slot.offset, count: slot.count.unwrap_or(1) };
        let buffers = Pointer { qualifiers, ..Pointer::new(variable.pointee, place, self.emit.u32(0), 1) };
        Ok(if array.is_some() { buffers } else { self.select_buffer(buffers, block, self.emit.u32(0)) })
    }

    /// The buffer at a 32-bit index in an array of them. An index beyond the array gives the last.
    pub fn select_buffer(&self, buffers: Pointer, block: TypeId, index: Value) -> Pointer {
        let Place::Buffers { offset, count } = buffers.place else { return buffers };
        let emit = self.emit;
        let index = emit.umin(index, emit.u32(count - 1));
        let field = |ty: Type, at: u32| match emit.as_constant(index) {
            Some(index) => emit.leaf(Op::Argument(at + index as u32 * BUFFER_ARGUMENT_SIZE), ty),
            None => {
                let access = weftc_ir::Access { displacement: at as i32, ..weftc_ir::Access::new(Space::Argument, 8) };
                emit.push(Op::Load(access), ty, &[emit.u32(0), emit.mul(index, emit.u32(BUFFER_ARGUMENT_SIZE))])
            }
        };
        // No buffer reaches 4 GB, so the low half of the length is all of it.
        let (base, length) = (field(Type::B64, offset), Some(field(Type::B32, offset + 8)));
        let pointer = Pointer::new(block, Place::Memory(Space::Global), base, BUFFER_ALIGN);
        Pointer { layout: Layout::Explicit, length, qualifiers: buffers.qualifiers, ..pointer }
    }
}

fn check_argument_size(size: u32) -> Result<u32> {
    if size > MAX_ARGUMENT_BYTES {
        return Err(Error::limit(format!(
            "push constants and buffers take over {MAX_ARGUMENT_BYTES} bytes of arguments"
        )));
    }
    Ok(size)
}
