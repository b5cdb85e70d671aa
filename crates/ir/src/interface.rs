//! What a launcher needs to know about a kernel. Binaries carry it.

use serde::{Deserialize, Serialize};

/// A launch passes one block of bytes, which the arguments divide among themselves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interface {
    pub name: String,
    pub workgroup_size: [u32; 3],
    /// The size that the kernel requires or, in a binary, was compiled for.
    pub subgroup_size: Option<u32>,
    pub arguments: Vec<Argument>,
    /// The size of the argument block in bytes.
    pub argument_size: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: Option<String>,
    /// The place in the argument block.
    pub offset: u32,
    pub size: u32,
    pub kind: ArgumentKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// A 64-bit address, a multiple of [`BUFFER_ALIGN`], then a 64-bit length in bytes. The elements of an array of
    /// buffers are adjacent arguments.
    Buffer(Buffer),
    /// Bytes that the kernel reads directly, such as push constants.
    Value(Vec<Field>),
}

/// Every bound buffer starts at a multiple of this.
pub const BUFFER_ALIGN: u32 = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub set: u32,
    pub binding: u32,
    /// The position in an array of buffers.
    pub index: Option<u32>,
    pub read_only: bool,
    /// The type of all numbers in the buffer, if they have one.
    pub element: Option<Scalar>,
}

/// One number in a value argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Option<String>,
    /// From the start of the argument.
    pub offset: u32,
    pub scalar: Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    /// A 64-bit buffer address.
    Address,
}

impl Interface {
    /// The number of lanes in a workgroup.
    pub fn invocations(&self) -> u64 {
        self.workgroup_size.iter().fold(1, |lanes, &size| lanes.saturating_mul(size.into()))
    }
}
