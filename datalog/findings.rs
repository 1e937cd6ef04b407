//! How analysers' findings bear on sites, in Ascent's Datalog. Each instance of the last two rules
//! is uncertain evidence on an alarm of `taint.rs`, and through it on the values that it uses.

ascent::ascent_source! {
    findings:

    // The facts.
    relation flagged(FlagId, BlockId);
    relation on_flagged_line(FlagId, SiteId);
    relation holds(BlockId, SiteId);
    // From a block to its successors, and to the entries of the functions that it calls.
    relation leads_to(BlockId, BlockId);

    // A flagged block without sites passes its suspicion on to the first sites that follow.
    relation near(FlagId, BlockId);
    near(flag, block) <-- flagged(flag, block);
    near(flag, next) <-- near(flag, block), !holds(block, _), leads_to(block, next);

    relation reported(FlagId, SiteId);
    relation suspected(FlagId, SiteId);
    reported(flag, site) <-- on_flagged_line(flag, site);
    suspected(flag, site) <-- near(flag, block), holds(block, site), !on_flagged_line(flag, site);
}
