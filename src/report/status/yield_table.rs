//! Where a campaign's time went, as a table.

use crate::steer::{Work, YieldBreakdown, YieldStats};
use std::{collections::BTreeMap, fmt};

pub(super) struct YieldTable<'a>(pub &'a YieldBreakdown, pub &'a BTreeMap<Work, YieldStats>);

impl fmt::Display for YieldTable<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let YieldBreakdown { by_spender, by_tactic } = self.0;
        let all: f64 = by_spender.values().map(|stats| stats.seconds).sum();
        let spenders: Vec<_> =
            by_spender.iter().map(|(way, each)| (way.to_string(), each)).collect();
        let tactics: Vec<_> = by_tactic.iter().map(|(way, each)| (way.to_string(), each)).collect();
        let tasks: Vec<_> = self.1.iter().map(|(way, each)| (way.to_string(), each)).collect();
        for (title, rows) in
            [("Seeds chosen by", spenders), ("Bayzzer's, mutated by", tactics), ("By task", tasks)]
        {
            if !rows.is_empty() {
                writeln!(out, "\n{title:<22}  time      new seeds  new crash sites")?;
            }
            for (way, YieldStats { seconds, entries, triggers, .. }) in rows {
                let share = 100.0 * seconds / all.max(f64::MIN_POSITIVE);
                writeln!(out, "  {way:<20} {share:>4.0}%  {entries:>13}  {triggers:>15}")?;
            }
        }
        Ok(())
    }
}
