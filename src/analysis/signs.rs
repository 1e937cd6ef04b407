//! Runs the rules in `datalog/headroom.rs`.

use crate::program::{Bound, Edge, Headroom, SiteId};

#[path = "../../datalog/headroom.rs"]
mod rules;

ascent::ascent! {
    struct Engine;
    include_source!(rules::headroom);
}

/// In bytes.
const NEAR: u32 = 64;

/// What measuring its headroom says of a site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Sign {
    #[default]
    None,
    /// The input moves its access, and has taken that near the object's end.
    Nearing,
    /// Work on it has come up against a check, or has never moved it.
    Stopped,
}

impl Sign {
    pub(crate) const ALL: [Self; 3] = [Self::None, Self::Nearing, Self::Stopped];

    /// What it multiplies the site's odds by.
    pub(crate) fn likelihood(self) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Nearing => 2.0,
            Self::Stopped => 0.5,
        }
    }
}

/// What work on one bound has shown.
pub(crate) struct Observed {
    pub least: Headroom,
    pub varies: bool,
    pub is_pressed: bool,
}

pub(crate) fn signs_of(
    all: impl Iterator<Item = (Bound, Observed)>,
) -> impl Iterator<Item = (SiteId, Sign)> {
    let mut engine = Engine::default();
    // Nearly all code touches the start of its objects.
    for (bound, Observed { least, varies, is_pressed }) in
        all.filter(|(bound, _)| bound.edge == Edge::End)
    {
        engine.watched.push((bound,));
        engine.moves.extend(varies.then_some((bound,)));
        engine.near.extend((least.room <= NEAR).then_some((bound,)));
        engine.at_last_place.extend((least.room < least.length).then_some((bound,)));
        engine.pressed.extend(is_pressed.then_some((bound,)));
    }
    engine.run();
    engine.sign.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::Region;

    #[test]
    fn an_access_that_nears_its_end_counts_for_its_site_until_a_check_holds_it() {
        let sign = |bounds: &[(u32, bool, bool)]| {
            let observed = (0..).zip(bounds).map(|(operand, &(room, varies, is_pressed))| {
                let least = Headroom { room, size: None, length: 4, region: Region::Heap };
                (
                    Bound { site: SiteId(0), operand, edge: Edge::End },
                    Observed { least, varies, is_pressed },
                )
            });
            Vec::from_iter(signs_of(observed).map(|(_, sign)| sign))
        };
        assert_eq!(sign(&[(900, true, true)]), [Sign::None]);
        assert_eq!(sign(&[(3, true, false)]), [Sign::Nearing]);
        assert_eq!(sign(&[(3, true, true)]), [Sign::Stopped]);
        assert_eq!(sign(&[(900, false, true)]), [Sign::Stopped]);
        assert_eq!(sign(&[(3, true, true), (8, true, true)]), [Sign::Nearing]);
    }
}
