//! Keeps what an analyser says short.

const MAX_MESSAGE_CHARS: usize = 300;

/// On one line, and of a bounded length.
pub(super) fn shortened(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars()));
    let mut characters = words.skip(1);
    let mut short: String = characters.by_ref().take(MAX_MESSAGE_CHARS).collect();
    if characters.next().is_some() {
        short.pop();
        short.push('…');
    }
    short.shrink_to_fit();
    short
}
