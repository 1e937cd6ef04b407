//! Numbers the blocks and probes of all units, and joins their control flow.

use super::{
    Block, BlockId, BranchId, Callee, ControlFlow, FunctionId, LineCode, LineTable, Probe, SiteId,
    SiteName, StoredSite, UnitIndex,
    body::{Body, Described},
    calls::Calls,
    description,
};
use std::collections::{BTreeMap, HashMap};

pub(super) struct Numbered {
    pub flow: ControlFlow,
    pub lines: LineTable,
    pub probes: Vec<Probe>,
    pub units: Vec<UnitIndex>,
}

pub(super) fn number(
    bodies: &[&Body],
    units: &[Described],
    sites: &[StoredSite],
    calls: &Calls,
) -> Numbered {
    let site_ids: HashMap<SiteName, SiteId> =
        sites.iter().map(|site| site.name).zip((0..).map(SiteId)).collect();
    let (mut probes, mut indices) = allot(units);
    let mut flow = ControlFlow {
        blocks: Vec::new(),
        callees: vec![Callee::default(); calls.function_count()],
        roots: calls.roots.clone(),
    };
    for &(stand_in, choice) in &calls.choices {
        flow.callees[stand_in.index()].choices.push(choice);
    }
    let mut lines = Vec::new();
    for body in bodies {
        let Some(unit) = indices.get_mut(&body.unit.id) else { continue };
        let first = flow.blocks.len() as u32;
        let blocks = &body.function.blocks;
        flow.callees[body.id.index()].entries.push(BlockId(first));
        for (number, block) in (0..).zip(blocks) {
            let mut callees: Vec<FunctionId> =
                calls.made_by(body, block).map(|(callee, _)| callee).collect();
            callees.sort_unstable();
            callees.dedup();
            flow.blocks.push(Block {
                function: body.id,
                next: block.next.iter().map(|next| BlockId(first + next)).collect(),
                calls: callees,
                sites: Vec::new(),
                branch: block.branch.map(|branch| BranchId((unit.branches.start + branch) as u32)),
            });
            lines.extend(block.lines.iter().map(|&(file, line, function_start)| {
                (
                    &body.text[file],
                    LineCode { line, function_start, block: BlockId(first + number) },
                )
            }));
            for (probe, start, is_branch) in probes_in(blocks, number, unit) {
                let run = straight_run(blocks, start).into_iter();
                probes[probe] = Probe {
                    blocks: run.map(|each| BlockId(first + each)).collect(),
                    branch: flow.blocks.last().filter(|_| is_branch).and_then(|block| block.branch),
                };
            }
        }
        for (site, name) in &body.sites {
            unit.sites.push((site.access, site_ids[name]));
            flow.blocks[first as usize + site.block].sites.push(site_ids[name]);
        }
    }
    indices.values_mut().for_each(|unit| unit.sites.sort_unstable());
    Numbered { flow, lines: LineTable::new(lines), probes, units: indices.into_values().collect() }
}

fn allot(units: &[Described]) -> (Vec<Probe>, BTreeMap<u64, UnitIndex>) {
    let (mut probe_count, mut branch_count) = (0, 0);
    let mut indices = BTreeMap::new();
    for (unit, text) in units {
        let probes = probe_count..probe_count + text.probe_count;
        let branches = branch_count..branch_count + text.branch_count;
        (probe_count, branch_count) = (probes.end, branches.end);
        indices.insert(unit.id, UnitIndex { id: unit.id, probes, branches, sites: Vec::new() });
    }
    (vec![Probe::default(); probe_count], indices)
}

/// Each probe of a block, the block that it shows to have run, and whether it is a branch's.
fn probes_in(
    blocks: &[description::Block],
    number: u32,
    unit: &UnitIndex,
) -> Vec<(usize, u32, bool)> {
    let block = &blocks[number as usize];
    let mut found = Vec::from_iter(block.probe.map(|own| (unit.probes.start + own, number, false)));
    if let (Some(branch), &[if_true, if_false]) = (block.branch, &block.next[..]) {
        let sides = unit.probes.end - 2 * (unit.branches.len() - branch);
        let unprobed = |&(_, next, _): &(usize, u32, bool)| blocks[next as usize].probe.is_none();
        found.extend(
            [(sides, if_false, true), (sides + 1, if_true, true)].into_iter().filter(unprobed),
        );
    }
    found
}

/// A block, and those without a probe that must follow it.
fn straight_run(blocks: &[description::Block], start: u32) -> Vec<u32> {
    let mut run = vec![start];
    let mut block = &blocks[start as usize];
    while let (None, Some(&next)) = (block.branch, block.next.first())
        && blocks[next as usize].probe.is_none()
        && !run.contains(&next)
    {
        run.push(next);
        block = &blocks[next as usize];
    }
    run
}
