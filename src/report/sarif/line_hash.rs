//! The fingerprint by which GitHub knows an alert again. Its upload action computes the same, and
//! warns of any other value; an upload through its API gets none unless the file has it.

/// A line's hash covers so many characters from its start on, without spaces and tabs.
const WINDOW: usize = 100;
const FACTOR: u64 = 37;
const END_OF_FILE: u16 = u16::MAX;

/// The number after the colon counts the lines up to this one that have the same hash.
pub(super) fn line_hash(text: &str, line: u32) -> Option<String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let units: Vec<_> = text.encode_utf16().chain([END_OF_FILE]).chain([0; WINDOW]).collect();
    let breaks = (1..).zip(&units).filter(|&(_, &unit)| unit == u16::from(b'\n'));
    let starts = [0].into_iter().chain(breaks.map(|(next, _)| next));
    let windows: Vec<_> =
        starts.take(line as usize).map(|start| &units[start..][..WINDOW]).collect();
    let own = windows.get(line.checked_sub(1)? as usize)?;
    let hash =
        own.iter().fold(0u64, |hash, &unit| hash.wrapping_mul(FACTOR).wrapping_add(unit.into()));
    Some(format!("{hash:x}:{}", windows.iter().filter(|window| *window == own).count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_those_of_the_upload_action() {
        assert_eq!(line_hash(" a\r\nb\n  \t\tc\n d", 2).unwrap(), "54703d4cd895b18:1");
        assert!(line_hash(&"same\n".repeat(50), 3).unwrap().ends_with(":3"));
        assert_eq!(line_hash("short", 2), None);
    }
}
