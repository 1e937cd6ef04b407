//! The taint analysis of the Bayzzer paper (its Figure 2), in Ascent's Datalog.

ascent::ascent_source! {
    taint:

    // The facts.
    relation input(Variable);
    relation flow(Variable, Variable);
    relation memory(Variable, SiteId);

    // What they imply.
    relation taint(Variable);
    relation alarm(SiteId);

    // Each rule also records its instances, which are the edges of the derivation graph.
    relation by_input(Variable);
    relation by_flow(Variable, Variable);
    relation by_memory(Variable, SiteId);

    taint(v), by_input(v) <-- input(v);
    taint(to), by_flow(from, to) <-- taint(from), flow(from, to);
    alarm(site), by_memory(v, site) <-- taint(v), memory(v, site);
}
