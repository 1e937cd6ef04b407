//! What the JSON formats share.

use super::{
    input::{Input, KNOWN_FORMATS, WRITE_AGAIN},
    text::shortened,
};
use crate::error::Result;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::error::Category;

/// A message. It is cut as it is read, so that long ones never pile up.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub struct Short(pub String);

impl From<String> for Short {
    fn from(text: String) -> Self {
        Self(shortened(&text))
    }
}

/// The text after the bracket, if `head` opens an array of objects. `[1/9] Building` does not.
pub fn array_start(head: &str) -> Option<&str> {
    let rest = head.strip_prefix('[')?.trim_start();
    (rest.is_empty() || rest.starts_with(['{', ']'])).then_some(rest)
}

/// Gives `take` each of the file's values. Fields that `T` lacks are passed over, and not stored.
pub fn each_value<T: DeserializeOwned>(
    input: Input,
    format: &str,
    mut take: impl FnMut(T),
) -> Result<()> {
    for value in serde_json::Deserializer::from_reader(input.stream).into_iter() {
        take(value.map_err(|failure| {
            let (line, column) = (failure.line(), failure.column());
            let detail =
                failure.to_string().replace(&format!(" at line {line} column {column}"), "");
            let detail = shortened(&detail);
            let (cause, fix) = match failure.classify() {
                Category::Eof => ("the JSON is cut short".to_owned(), WRITE_AGAIN),
                Category::Data => (format!("this is not {format}: {detail}"), KNOWN_FORMATS),
                Category::Syntax => (format!("the JSON is damaged: {detail}"), WRITE_AGAIN),
                Category::Io => (format!("cannot read on: {detail}"), "check the file"),
            };
            input.origin.fault(format!("{line}:{column}"), cause, fix)
        })?);
    }
    Ok(())
}
