//! One rule for each kind of fault.

use serde_json::{Value, json};

/// Code scanning shows these scores as high and medium.
const CORRUPTS: &str = "8.0";
const STOPS: &str = "5.0";

/// How a kind ends, what it means, its CWE and its score.
const RULES: [(&str, &str, u32, &str); 29] = [
    ("-buffer-overflow", "The program accesses memory outside a buffer.", 119, CORRUPTS),
    ("-buffer-underflow", "The program accesses memory before a buffer.", 119, CORRUPTS),
    ("container-overflow", "The program accesses a container past its size.", 119, CORRUPTS),
    ("negative-size-param", "The program passes a negative size.", 119, CORRUPTS),
    ("use-after-free", "The program accesses memory that it has freed.", 416, CORRUPTS),
    ("use-after-return", "The program accesses a local of a call that is over.", 825, CORRUPTS),
    ("use-after-scope", "The program accesses a local that is out of scope.", 825, CORRUPTS),
    ("double-free", "The program frees the same memory twice.", 415, CORRUPTS),
    ("bad-free", "The program frees memory that was not allocated.", 763, CORRUPTS),
    ("use-after-poison", "The program accesses memory that it has closed off.", 119, CORRUPTS),
    ("unknown-crash", "The program accesses memory that is partly not its own.", 119, CORRUPTS),
    ("-param-overlap", "The program copies between ranges that overlap.", 119, CORRUPTS),
    ("-object-overflow", "The program accesses memory outside a member.", 119, CORRUPTS),
    ("alloc-dealloc-mismatch", "The program frees memory in the wrong way.", 762, CORRUPTS),
    ("delete-type-mismatch", "The program deletes an object as another type.", 762, CORRUPTS),
    ("BUS", "The program follows a wild pointer.", 119, STOPS),
    ("SEGV", "The program follows a null or wild pointer.", 119, STOPS),
    ("stack-overflow", "The program runs out of stack.", 674, STOPS),
    ("FPE", "A division is by zero, or overflows.", 369, STOPS),
    ("assertion-failure", "An input makes an assertion fail.", 617, STOPS),
    ("uncaught-exception", "An input raises an exception that nothing catches.", 248, STOPS),
    ("hang", "An input makes the program outlast its time limit.", 835, STOPS),
    ("memory-leak", "The program never frees memory that it has allocated.", 401, STOPS),
    ("allocation-size-too-big", "The program asks for far too much memory.", 789, STOPS),
    ("out-of-memory", "The program asks for more memory than there is.", 789, STOPS),
    ("signed-integer-overflow", "A signed calculation overflows.", 190, STOPS),
    ("invalid-shift", "A shift is too far, negative, or overflows.", 1335, STOPS),
    ("invalid-division", "A division is by zero, or overflows.", 369, STOPS),
    ("out-of-bounds-index", "An index is outside its array.", 129, CORRUPTS),
];

/// A score is the rule's, so it is that of the worst fault of that kind.
pub(super) fn rule(kind: &str, may_write: bool) -> Value {
    let known = RULES.iter().find(|(end, ..)| kind.ends_with(end));
    let mut tags = vec!["security".to_owned()];
    tags.extend(known.map(|(_, _, weakness, _)| format!("external/cwe/cwe-{weakness}")));
    let (meaning, score) =
        known.map_or(("An input crashes the program.", STOPS), |rule| (rule.1, rule.3));
    let score = if may_write && ["SEGV", "BUS"].contains(&kind) { CORRUPTS } else { score };
    json!({
        "id": kind,
        "shortDescription": { "text": kind },
        "fullDescription": { "text": meaning },
        "help": { "text": "Run the result's command to see the crash and ASan's full report." },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": tags, "precision": "very-high", "security-severity": score },
    })
}
