//! Reads a cubin, Weft's or ptxas's.

use super::attribute::*;
use super::{Cubin, ENTRY_POINT, INTERFACE_SECTION, Kernel, MACHINE, OS_ABI, Parameter};
use crate::{INST_BYTES, Sm};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex, elf};
use std::fmt;

type Header = elf::FileHeader64<LE>;

/// Bounds what a damaged file can make the reader allocate.
const MOST_ZEROED_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError(String);

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "not a usable cubin: {}", self.0)
    }
}

impl std::error::Error for ReadError {}

impl From<object::Error> for ReadError {
    fn from(error: object::Error) -> Self {
        ReadError(error.to_string())
    }
}

fn error(message: impl Into<String>) -> ReadError {
    ReadError(message.into())
}

struct Reader<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
}

impl Cubin {
    /// Whether the bytes start as a cubin does.
    pub fn is_cubin(bytes: &[u8]) -> bool {
        Header::parse(bytes).is_ok_and(|header| header.e_machine(LE) == MACHINE)
    }

    pub fn read(bytes: &[u8]) -> Result<Cubin, ReadError> {
        let header = Header::parse(bytes)?;
        if header.e_machine(LE) != MACHINE {
            return Err(error("it is an ELF file for another machine"));
        }
        // Older toolkits put the generation in the lowest byte.
        let number = header.e_flags(LE).to_le_bytes()[usize::from(header.e_ident.os_abi == OS_ABI)];
        let sm = Sm::from_number(number).ok_or_else(|| error(format!("sm_{number} is not supported")))?;
        let sections = header.sections(LE, bytes)?;
        let reader = Reader { bytes, sections, symbols: sections.symbols(LE, bytes, elf::SHT_SYMTAB)? };
        let mut cubin = Cubin::new(sm);
        for (index, symbol) in reader.symbols.enumerate() {
            if symbol.st_type() == elf::STT_FUNC && symbol.st_other() & ENTRY_POINT != 0 {
                let name = String::from_utf8_lossy(reader.symbols.symbol_name(LE, symbol)?);
                cubin.kernels.push(reader.kernel(sm, &name, index.0 as u32)?);
            }
        }
        cubin.constants = reader.data(".nv.constant3")?.unwrap_or_default().into();
        cubin.interface = reader.data(INTERFACE_SECTION)?.map(Vec::from);
        reader.globals(&mut cubin)?;
        Ok(cubin)
    }
}

impl<'a> Reader<'a> {
    fn section(&self, name: &str) -> Option<&'a elf::SectionHeader64<LE>> {
        self.sections.section_by_name(LE, name.as_bytes()).map(|(_, section)| section)
    }

    fn data(&self, name: &str) -> Result<Option<&'a [u8]>, ReadError> {
        Ok(self.section(name).map(|section| section.data(LE, self.bytes)).transpose()?)
    }

    /// The attributes of a section, each with its value or payload as words.
    fn records(&self, name: &str) -> Result<Vec<(u8, Vec<u32>)>, ReadError> {
        let mut rest = self.data(name)?.unwrap_or_default();
        let mut records = Vec::new();
        while let [format, attribute, low, high, tail @ ..] = rest {
            let value = u16::from_le_bytes([*low, *high]);
            let length = if *format == SIZED { value.into() } else { 0 };
            let (payload, tail) = tail.split_at_checked(length).ok_or_else(|| error(format!("{name} is cut short")))?;
            let words = payload.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
            records.push((*attribute, if *format == SIZED { words.collect() } else { vec![value.into()] }));
            rest = tail;
        }
        Ok(records)
    }

    fn kernel(&self, sm: Sm, name: &str, symbol: u32) -> Result<Kernel, ReadError> {
        let text = self.section(&format!(".text.{name}")).ok_or_else(|| error(format!("kernel {name} has no code")))?;
        let code = text.data(LE, self.bytes)?.to_vec();
        if !code.len().is_multiple_of(INST_BYTES as usize) {
            return Err(error(format!("the code of kernel {name} ends within an instruction")));
        }
        let shared = self.section(&format!(".nv.shared.{name}")).map_or(0, |section| section.sh_size(LE));
        let shared = u32::try_from(shared).map_err(|_| error(format!("kernel {name} has too much shared memory")))?;
        let mut kernel = Kernel {
            name: name.to_owned(),
            code,
            literals: self.data(&format!(".nv.constant2.{name}"))?.unwrap_or_default().into(),
            shared_bytes: shared.saturating_sub(sm.abi().shared_base),
            barriers: (text.sh_flags(LE) >> 20 & 0x1f) as u8,
            ..Kernel::default()
        };
        for (attribute, payload) in self.records(".nv.info")? {
            match (attribute, &payload[..]) {
                (REGISTERS, &[owner, count]) if owner == symbol => kernel.registers = count,
                (MIN_STACK_SIZE, &[owner, bytes]) if owner == symbol => kernel.stack_bytes = bytes,
                _ => {}
            }
        }
        let mut parameters = Vec::new();
        for (attribute, payload) in self.records(&format!(".nv.info.{name}"))? {
            match (attribute, &payload[..]) {
                (PARAMETER, &[_, place, size]) => {
                    parameters
                        .push((place as u16, Parameter { offset: (place >> 16) as u16, size: (size >> 18) as u16 }));
                }
                (BARRIERS, &[count]) => kernel.barriers = count as u8,
                (MAX_THREADS, &[x, y, z]) => kernel.max_threads = Some([x, y, z]),
                (EXIT_OFFSETS, _) => kernel.exit_offsets = payload,
                _ => {}
            }
        }
        parameters.sort_by_key(|&(ordinal, _)| ordinal);
        kernel.parameters = parameters.into_iter().map(|(_, parameter)| parameter).collect();
        Ok(kernel)
    }

    /// Joins the initialised and the zeroed data, and resolves the slots of bank 4 within them.
    fn globals(&self, cubin: &mut Cubin) -> Result<(), ReadError> {
        cubin.globals = self.data(".nv.global.init")?.unwrap_or_default().into();
        let zeroed_start = cubin.globals.len().next_multiple_of(256);
        if let Some(section) = self.section(".nv.global") {
            if section.sh_size(LE) > MOST_ZEROED_BYTES {
                return Err(error("its global data is over 1 GiB"));
            }
            cubin.globals.resize(zeroed_start + section.sh_size(LE) as usize, 0);
        }
        cubin.global_slots = vec![0; self.data(".nv.constant4")?.unwrap_or_default().len() / 8];
        for (name, entry_bytes) in [(".rela.nv.constant4", 24), (".rel.nv.constant4", 16)] {
            for entry in self.data(name)?.unwrap_or_default().chunks_exact(entry_bytes) {
                let field = |index: usize| entry.as_chunks().0.get(index).map_or(0, |bytes| u64::from_le_bytes(*bytes));
                let symbol = self.symbols.symbol(SymbolIndex((field(1) >> 32) as usize))?;
                let home = self.sections.section(object::SectionIndex(symbol.st_shndx(LE).into()));
                let start = match home.and_then(|section| self.sections.section_name(LE, section)) {
                    Ok(b".nv.global.init") => 0,
                    Ok(b".nv.global") => zeroed_start as u64,
                    _ => return Err(error("it needs a symbol from elsewhere")),
                };
                let slot = cubin.global_slots.get_mut((field(0) / 8) as usize);
                *slot.ok_or_else(|| error("a relocation lies outside bank 4"))? =
                    start.wrapping_add(symbol.st_value(LE)).wrapping_add(field(2));
            }
        }
        Ok(())
    }
}
