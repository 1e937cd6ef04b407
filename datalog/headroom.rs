//! What the gauges' measurements say of a site, in Ascent's Datalog. A sign is uncertain evidence on
//! an alarm of `taint.rs`, and through it on the values that it uses.

ascent::ascent_source! {
    headroom:

    // The facts, for the end of each object that has been watched.
    relation watched(Bound);
    // Inputs have left it different room.
    relation moves(Bound);
    relation near(Bound);
    // One more access would not fit.
    relation at_last_place(Bound);
    // Several jobs in a row have come no nearer.
    relation pressed(Bound);

    // A check holds it back, or the input has no say in it.
    relation stopped(Bound);
    stopped(bound) <-- pressed(bound), at_last_place(bound);
    stopped(bound) <-- pressed(bound), !moves(bound);

    relation open(SiteId);
    open(bound.site) <-- watched(bound), !stopped(bound);
    relation nearing(SiteId);
    nearing(bound.site) <-- moves(bound), near(bound), !stopped(bound);

    relation sign(SiteId, Sign);
    sign(site, Sign::Nearing) <-- nearing(site);
    sign(site, Sign::None) <-- open(site), !nearing(site);
    sign(bound.site, Sign::Stopped) <-- watched(bound), !open(bound.site);
}
