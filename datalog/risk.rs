//! What makes a site likelier or less likely to hold a fault, in Ascent's Datalog. Each trait of a
//! site multiplies its odds by the factor in `weights.tsv`.

ascent::ascent_source! {
    risk:

    // The facts.
    relation source(Variable);
    relation flow(Variable, Variable);
    relation memory(Variable, SiteId);
    // Those operands that are indices or lengths.
    relation index(Variable, SiteId);
    // What the site's own function shows: see llvm-pass/value-flow/traits.cpp. With SVF, also
    // whether its pointer may be stale: see llvm-pass/svf/stale.h.
    relation shows(SiteId, Trait);

    // The fewest flows between the real input and a value.
    lattice steps(Variable, Dual<u32>);
    steps(v, Dual(0)) <-- source(v);
    steps(to, Dual((count.0 + 1).min(FAR))) <-- steps(from, count), flow(from, to);

    relation has(SiteId, Trait);
    has(site, shown) <-- shows(site, shown);
    has(site, Trait::FromInput) <-- memory(v, site), steps(v, _);
    has(site, Trait::IndexFromInput) <-- index(v, site), steps(v, _);
    has(site, Trait::NearInput) <-- memory(v, site), steps(v, count), if count.0 < FAR;

    relation varies(SiteId);
    varies(site) <-- index(_, site);
    varies(site) <-- shows(site, Trait::Cursor);
    has(site, Trait::Unguarded) <--
        varies(site), !shows(site, Trait::Compared), !shows(site, Trait::Narrow);
    has(site, Trait::Fixed) <-- shows(site, Trait::Stack), !varies(site), !shows(site, Trait::Call);
    has(site, Trait::Fixed) <-- shows(site, Trait::Global), !varies(site), !shows(site, Trait::Call);
}
