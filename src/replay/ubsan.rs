//! AFL++ builds UBSan's checks as traps, which print nothing. The trapping instruction holds the
//! number of the check.

use super::Address;
use object::{Object, ObjectSegment, ReadCache};
use std::fs::File;

pub(super) const UNNAMED: &str = "undefined-behavior";
/// `ud1l NUMBER(%eax), %eax`, and its shorter form for check 0.
const TRAP: [u8; 3] = [0x67, 0x0f, 0xb9];
const WITH_NUMBER: u8 = 0x40;

/// The kind of fault and its description, if a check's trap is at the address.
pub(super) fn trap_at(address: &Address) -> Option<(&'static str, &'static str)> {
    let cache = ReadCache::new(File::open(crate::files::real_name(address.module.as_ref())).ok()?);
    let module = object::File::parse(&cache).ok()?;
    let code =
        module.segments().find_map(|segment| segment.data_range(address.offset, 5).ok()?)?;
    match code.strip_prefix(&TRAP)? {
        [0, _] => Some(check(0)),
        [WITH_NUMBER, number] => Some(check(*number)),
        _ => None,
    }
}

fn check(number: u8) -> (&'static str, &'static str) {
    match number {
        0 => ("signed-integer-overflow", "an addition overflows"),
        12 => ("signed-integer-overflow", "a multiplication overflows"),
        13 => ("signed-integer-overflow", "a negation overflows"),
        21 => ("signed-integer-overflow", "a subtraction overflows"),
        1 => ("unreachable-call", "code that is marked as unreachable runs"),
        2 => ("cfi-bad-type", "a call or cast fails its control-flow check"),
        3 => ("invalid-division", "a division is by zero, or overflows"),
        4 => ("dynamic-type-mismatch", "an object is used as one of another class"),
        5 => ("float-cast-overflow", "a number is outside the range of its new type"),
        6 => ("function-type-mismatch", "a function is called through a pointer of another type"),
        7 => ("implicit-conversion", "a conversion changes the value"),
        8 => ("invalid-builtin-use", "a built-in function gets a value that it does not allow"),
        10 => ("invalid-value-load", "a bool or enum holds none of its values"),
        11 => ("missing-return", "a function ends without returning its value"),
        14 | 16 => ("invalid-null-argument", "null is passed where that is forbidden"),
        15 | 17 => ("invalid-null-return", "null is returned where that is forbidden"),
        18 => ("out-of-bounds-index", "an index is outside its array"),
        19 => ("pointer-overflow", "pointer arithmetic overflows, or starts from null"),
        20 => ("invalid-shift", "a shift is too far, negative, or overflows"),
        22 => ("invalid-pointer-use", "a pointer is null or misaligned, or its object too small"),
        23 => ("alignment-assumption", "a pointer is not aligned as was promised"),
        24 => ("non-positive-vla-index", "an array's length is not positive"),
        _ => (UNNAMED, "one of UBSan's checks fails"),
    }
}
