//! The program's short string constants, among which its keywords are.

/// ASan starts each global at a multiple of this, and pads it with zeros. Its own strings and other
/// libraries' are packed, which tells them from the program's.
const ALIGNMENT: usize = 32;
const LEAST_PADDING: usize = 16;
const LENGTHS: std::ops::RangeInclusive<usize> = 2..=48;

/// In their order, which keeps the words of one table together. Messages, which have spaces, are
/// left out. The section starts at `address`.
pub(super) fn in_section(constants: &[u8], address: u64) -> impl Iterator<Item = &[u8]> {
    let first = address.wrapping_neg() as usize % ALIGNMENT;
    (first..constants.len()).step_by(ALIGNMENT).filter_map(|start| {
        let (before, rest) = constants.split_at(start);
        let graphic = rest.iter().take(LENGTHS.end() + 1).take_while(|it| it.is_ascii_graphic());
        let (word, after) = rest.split_at(graphic.count());
        let is_alone =
            before.last().is_none_or(|&byte| byte == 0) && after.starts_with(&[0; LEAST_PADDING]);
        (is_alone && LENGTHS.contains(&word.len())).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_padded_words_count() {
        let long = "x".repeat(40);
        let texts = ["note", "two words", "packed\0string", &format!("{long} end"), "%tip", &long];
        let padded = |text: &&str| format!("{text:\0<0$}", (text.len() + 17).next_multiple_of(32));
        let section =
            String::from_iter(["\0".repeat(8)].into_iter().chain(texts.iter().map(padded)));
        let found = Vec::from_iter(in_section(section.as_bytes(), 0x1018));
        assert_eq!(found, ["note", "%tip", &long].map(str::as_bytes));
    }
}
