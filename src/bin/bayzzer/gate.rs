//! Decides the exit status from the faults, for CI.

use bayzzer::{
    error::{Error, Result, notify},
    files,
    store::Category,
    triage::{Checkout, Fault, GroupBy, KnownFaults, Reason, Request, Triage},
};
use std::{
    path::{Path, PathBuf},
    process,
};

const NEW_FAULT_STATUS: i32 = 2;

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with status 2 if there is a new crash, and 1 if some input could not be checked
    #[arg(long)]
    fail_on_fault: bool,
    /// As --fail-on-fault, and for these kinds too, separated by commas
    #[arg(long, value_name = "KINDS", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Category>,
    /// The SARIF of an earlier report; its faults are not new. May be repeated
    #[arg(long, value_name = "FILE")]
    known: Vec<PathBuf>,
    /// What inputs must share to have the same fault
    #[arg(long, value_name = "WHAT", default_value = "stack")]
    group_by: GroupBy,
    /// Pass although a saved crash does not happen again alone
    #[arg(long)]
    allow_unrepeated: bool,
}

impl Gate {
    pub fn read_known(&self) -> Result<Option<KnownFaults>> {
        let mut all = KnownFaults::default();
        for file in &self.known {
            all.merge(KnownFaults::read(file)?);
        }
        Ok(Some(all).filter(|_| !self.known.is_empty()))
    }

    pub fn is_on(&self) -> bool {
        self.fail_on_fault || !self.fail_on.is_empty()
    }

    /// One that does no more than the gate needs.
    pub fn request<'a>(
        &self,
        checkout: &'a Checkout,
        known: Option<&'a KnownFaults>,
    ) -> Request<'a> {
        let mut request = Request::new(checkout);
        (request.known, request.group_by) = (known, self.group_by);
        request.checks_memory =
            self.fail_on.iter().any(|kind| matches!(kind, Category::Leak | Category::Memory));
        request
    }

    /// Whether to write a report there would make a fault known that has just failed the gate.
    pub fn would_accept_in(&self, file: &Path, triage: &Triage) -> bool {
        self.known.iter().any(|known| files::is_same_file(known, file))
            && self.is_on()
            && (!self.new_faults(triage).is_empty() || self.check_is_settled(triage).is_err())
    }

    /// Ends the process if there is a new fault.
    pub fn judge(&self, triage: &Triage) -> Result<()> {
        if !self.is_on() {
            return Ok(());
        }
        let new = self.new_faults(triage);
        new.iter().for_each(|fault| notify(format!("new fault: {}", fault.headline())));
        if !new.is_empty() {
            process::exit(NEW_FAULT_STATUS);
        }
        self.check_is_settled(triage)
    }

    fn new_faults<'a>(&self, triage: &'a Triage) -> Vec<&'a Fault> {
        let more = [Category::Hang, Category::Leak, Category::Memory];
        let kinds = [Category::Crash]
            .into_iter()
            .chain(more.into_iter().filter(|it| self.fail_on.contains(it)));
        let faults = kinds.flat_map(|kind| triage.of_category(kind));
        faults.filter(|fault| fault.known != Some(true)).collect()
    }

    fn check_is_settled(&self, triage: &Triage) -> Result<()> {
        check_all_ran(triage)?;
        match triage.unrepeated.len() {
            count @ 1.. if !self.allow_unrepeated => Err(Error::new(
                format!(
                    "{count} input(s) crashed under the fuzzer, and neither crash nor are shown to be fixed"
                ),
                "see the inputs that are set aside above; raise --timeout, delete them, or pass --allow-unrepeated",
            )),
            _ => Ok(()),
        }
    }
}

pub fn check_all_ran(triage: &Triage) -> Result<()> {
    let count = triage.crashes.set_aside_for(Reason::NotReplayed).count() + triage.unexamined;
    let fix = "make the report where the program can run; its notes say what is missing";
    match triage.unchecked.first() {
        _ if count == 0 => triage.absence.clone().map_or(Ok(()), Err),
        Some(why) => {
            Err(Error::new(format!("could not check {count} input(s): {}", why.cause), &why.fix))
        }
        None => Err(Error::new(
            format!("{count} input(s) could not be replayed, and may be new faults"),
            fix,
        )),
    }
}
