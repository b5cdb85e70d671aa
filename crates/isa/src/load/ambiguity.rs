//! Proves that no word has two forms.

use super::LoadError;
use crate::{Form, Mnemonic};

pub(super) fn check(forms: &[(&str, &Form)], opcodes: &[Mnemonic]) -> Result<(), LoadError> {
    for (index, &(place, form)) in forms.iter().enumerate() {
        for &(other_place, other) in &forms[..index] {
            if agree((form.mask, form.bits), (other.mask, other.bits))
                && !excludes(form, other)
                && !excludes(other, form)
            {
                let name = |form: &Form| opcodes[usize::from(form.opcode)].name;
                let (word, first, second) = (form.bits | other.bits, name(form), name(other));
                let message = format!("{word:#x} is ambiguous: it is {first}, and also {second} at {other_place}");
                return Err(LoadError { place: place.to_owned(), message });
            }
        }
    }
    Ok(())
}

/// Whether two (mask, bits) patterns can match one word.
fn agree(first: (u128, u128), second: (u128, u128)) -> bool {
    (first.1 ^ second.1) & first.0 & second.0 == 0
}

/// Whether `form` has a group of which `other` allows no value.
fn excludes(form: &Form, other: &Form) -> bool {
    let allows = |pattern| {
        agree(pattern, (other.mask, other.bits))
            && other
                .all_groups()
                .all(|group| group.entries.iter().any(|entry| agree(pattern, (group.mask, entry.bits))))
    };
    form.all_groups().any(|group| !group.entries.iter().any(|entry| allows((group.mask, entry.bits))))
}
