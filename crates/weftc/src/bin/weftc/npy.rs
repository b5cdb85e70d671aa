//! NumPy's .npy files. `npyz` parses the header; the data is copied as bytes, since its type is known only at run time.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use weftc::Scalar;

use crate::Result;
use crate::array::Array;

/// Gives the numbers little-endian and in C order, whatever the file's order.
pub fn decode(mut file: &[u8]) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut file).map_err(|error| format!("not a valid .npy file: {error}"))?;
    let shape = header.shape().to_vec();
    let (scalar, size, is_big_endian) = element(&header.dtype())?;
    let length = shape.iter().try_fold(size as u64, |bytes, &extent| bytes.checked_mul(extent));
    let data = length.and_then(|length| file.get(..usize::try_from(length).ok()?));
    let mut bytes = data.ok_or("the file is cut short: it holds fewer values than its shape says")?.to_vec();
    if is_big_endian {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        bytes = to_c_order(&bytes, size, &shape);
    }
    Ok(Array { bytes, scalar, shape: scalar.map(|_| shape), layout: None })
}

/// The type, if it is one number, its size, and whether it is big-endian. Records are passed on as they are.
fn element(dtype: &DType) -> Result<(Option<Scalar>, usize, bool)> {
    let unsupported = || format!("the type {} is not supported", dtype.descr());
    let size = dtype.num_bytes().filter(|&size| size > 0).ok_or_else(unsupported)?;
    let DType::Plain(plain) = dtype else {
        return if dtype.descr().contains("'>") { Err(unsupported().into()) } else { Ok((None, size, false)) };
    };
    let letter = match plain.type_char() {
        TypeChar::Bool | TypeChar::Uint => 'u',
        TypeChar::Int => 'i',
        TypeChar::Float => 'f',
        _ => return Err(unsupported().into()),
    };
    let scalar = format!("{letter}{}", size.saturating_mul(8)).parse().map_err(|_| unsupported())?;
    Ok((Some(scalar), size, plain.endianness() == Endianness::Big))
}

fn to_c_order(bytes: &[u8], size: usize, shape: &[u64]) -> Vec<u8> {
    // An index read from its last dimension to its first is the position in the other order.
    let source = |mut position: usize| {
        shape.iter().rev().fold(0, |source, &extent| {
            let coordinate = position % extent as usize;
            position /= extent as usize;
            source * extent as usize + coordinate
        })
    };
    (0..bytes.len() / size).flat_map(|position| &bytes[source(position) * size..][..size]).copied().collect()
}

pub fn encode(scalar: Scalar, shape: &[u64], data: &[u8]) -> Vec<u8> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    let letter = if scalar == Scalar::Address { 'u' } else { scalar.to_string().remove(0) };
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let header = format!("{{'descr': '<{letter}{}', 'fortran_order': False, 'shape': ({shape}), }}", scalar.size());
    // The data starts at a multiple of 64, after the header's length and its closing newline.
    let length = (START.len() + 2 + header.len() + 1).next_multiple_of(64) - START.len() - 2;
    let header = format!("{header:width$}\n", width = length - 1);
    [START, &(length as u16).to_le_bytes(), header.as_bytes(), data].concat()
}
