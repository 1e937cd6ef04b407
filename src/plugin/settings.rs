//! The `BAYZZER_*` variables, and those of AFL++ that rule steering out.

use crate::{
    analysis::{Request, Rules, Weights},
    error::{Error, Result, notify},
    steer::{Config, Mechanism, Mechanisms},
    toolchain::{AflCommand, sanitizer},
};
use clap::ValueEnum;
use std::{env, time::Duration};

const POLICY: &str = "BAYZZER_POLICY";
const STAGES: &str = "BAYZZER_STAGES";
const NEGATIVE_FEEDBACK: &str = "BAYZZER_NEGATIVE_FEEDBACK";
const WITHOUT: &str = "BAYZZER_WITHOUT";
const WEIGHTS: &str = "BAYZZER_WEIGHTS";
const VALUE_FLOW: &str = "BAYZZER_VALUE_FLOW";
const SVF_SECONDS: &str = "BAYZZER_SVF_SECONDS";
const INTERVAL_SECONDS: &str = "BAYZZER_INTERVAL_SECONDS";
const INSPECT: &str = "BAYZZER_INSPECT";
const FINDINGS: &str = "BAYZZER_FINDINGS";
/// `bayzzer fuzz` reads this one.
const NAME: &str = "BAYZZER_NAME";
const NAMES: [&str; 11] = [
    POLICY,
    STAGES,
    NEGATIVE_FEEDBACK,
    WITHOUT,
    WEIGHTS,
    INTERVAL_SECONDS,
    VALUE_FLOW,
    SVF_SECONDS,
    INSPECT,
    FINDINGS,
    NAME,
];

/// An unknown name within this many edits of a known one is a typing error.
const TYPO_DISTANCE: usize = 2;

#[derive(Clone, Debug)]
pub struct Settings {
    pub steering: Config,
    pub analysis: Request,
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        check_names()?;
        inspects()?;
        puts_findings_first()?;
        let mechanisms = mechanisms()?;
        let file = env::var_os(WEIGHTS).filter(|path| !path.is_empty());
        let weights =
            file.map_or_else(|| Ok(Weights::default()), |path| Weights::read(path.as_ref()))?;
        Ok(Self {
            steering: Config {
                policy: choice(POLICY)?,
                lengths: choice(STAGES)?,
                negative_feedback: choice(NEGATIVE_FEEDBACK)?,
                mechanisms,
                first_interval: seconds(INTERVAL_SECONDS)?
                    .map(|first| first.max(Duration::from_secs(1))),
                ..Config::default()
            },
            analysis: Request {
                value_flow: choice(VALUE_FLOW)?,
                svf_time: seconds(SVF_SECONDS)?,
                rules: Rules {
                    weights: mechanisms.has(Mechanism::Calibration).then_some(weights),
                    is_failure_soft: mechanisms.has(Mechanism::SoftFailure),
                },
                ..Request::default()
            },
        })
    }
}

/// An empty variable counts as unset.
fn value_of(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn seconds(name: &str) -> Result<Option<Duration>> {
    let Some(value) = value_of(name) else { return Ok(None) };
    let seconds: u32 = value.parse().map_err(|_| {
        Error::new(
            format!("{name}={value} is not a known value"),
            format!("set {name} to a whole number of seconds"),
        )
    })?;
    Ok(Some(Duration::from_secs(seconds.into())))
}

fn choice<T: ValueEnum + Default>(name: &str) -> Result<T> {
    value_of(name).map_or(Ok(T::default()), |value| parse(name, &value))
}

fn mechanisms() -> Result<Mechanisms> {
    let list = value_of(WITHOUT).unwrap_or_default();
    let mut words = list.split([',', ' ']).filter(|word| !word.is_empty());
    words.try_fold(Mechanisms::default(), |left, word| {
        if word.eq_ignore_ascii_case("all") {
            return Ok(left.without_any());
        }
        parse(WITHOUT, word).map(|mechanism| left.without(mechanism))
    })
}

fn parse<T: ValueEnum>(name: &str, value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| unknown(name, value, names::<T>()))
}

fn names<T: ValueEnum>() -> std::vec::IntoIter<String> {
    let values = T::value_variants().iter().filter_map(T::to_possible_value);
    Vec::from_iter(values.map(|value| value.get_name().to_owned())).into_iter()
}

fn unknown(name: &str, value: &str, known: impl Iterator<Item = String>) -> Error {
    Error::new(
        format!("{name}={value} is not a known value"),
        format!("set {name} to one of: {}", Vec::from_iter(known).join(", ")),
    )
}

/// Other names draw only a warning: a user's script may have a `BAYZZER_HOME` of its own.
fn check_names() -> Result<()> {
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        if !name.starts_with("BAYZZER_") || NAMES.contains(&name.as_ref()) {
            continue;
        }
        let cause = format!("{name} is not a setting of Bayzzer");
        // So short a name is too near to others, such as that very BAYZZER_HOME.
        let mut long_names = NAMES.iter().filter(|known| **known != NAME);
        match long_names.find(|known| strsim::damerau_levenshtein(known, &name) <= TYPO_DISTANCE) {
            Some(meant) => return Err(Error::new(cause, format!("rename it to {meant}"))),
            None => notify(Error::new(
                cause + ", and is ignored",
                format!("the settings are {}", NAMES.join(", ")),
            )),
        }
    }
    Ok(())
}

#[derive(Clone, Default, PartialEq, ValueEnum)]
enum Switch {
    #[default]
    Yes,
    No,
}

/// Whether saved inputs are run again in the background.
pub(super) fn inspects() -> Result<bool> {
    Ok(choice::<Switch>(INSPECT)? == Switch::Yes)
}

#[derive(Clone, Default, PartialEq, ValueEnum)]
enum FindingsRole {
    #[default]
    Evidence,
    First,
}

/// Whether the sites on flagged lines come before all others, whatever the ranking learns.
pub(super) fn puts_findings_first() -> Result<bool> {
    Ok(choice::<FindingsRole>(FINDINGS)? == FindingsRole::First)
}

/// Refuses options under which a campaign could not be steered.
pub(super) fn check_afl_command(command: &AflCommand) -> Result<()> {
    const WITHOUT_OUR_INSTRUMENTATION: &[u8] = b"nAOQUWXY";

    let mut letters = WITHOUT_OUR_INSTRUMENTATION.iter().copied();
    if let Some(option) = letters.find(|&letter| command.option(letter).is_some()).map(char::from) {
        return Err(Error::new(
            format!(
                "afl-fuzz -{option} does not use compiled-in instrumentation, which Bayzzer needs"
            ),
            format!("leave out -{option}, and build the target with bayzzer-cc"),
        ));
    }
    if command.option(b'C').is_some() {
        return Err(Error::new(
            "afl-fuzz -C keeps only inputs that crash, which leaves Bayzzer no seed to steer with",
            "leave out -C, or leave out the plugin",
        ));
    }
    if command.target.is_empty() {
        return Err(Error::new("afl-fuzz names no target", "add -- and the program to fuzz"));
    }
    Ok(())
}

/// Refuses variables under which a campaign could not be steered, or would miss crashes.
pub fn check_afl_environment() -> Result<()> {
    const MUTATOR_ONLY: &str = "AFL_CUSTOM_MUTATOR_ONLY";

    if value_of(MUTATOR_ONLY).is_some() {
        return Err(Error::new(
            format!(
                "{MUTATOR_ONLY} turns off the havoc stage, and with it the share of the time that AFL++ keeps"
            ),
            format!("unset {MUTATOR_ONLY}"),
        ));
    }
    sanitizer::check_environment()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_only_modes_are_refused() {
        let check =
            |line: &str| check_afl_command(&AflCommand::parse(line.split(' ').map(str::as_bytes)));
        assert!(check("-Q -i in -o out ./t").unwrap_err().cause.contains("-Q"));
        assert!(check("-T -Q -i in -o out ./t").is_ok());
    }
}
