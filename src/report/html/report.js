// Reads the page's data, and fills in each section.

const FATES = {
  'confirmed': 'confirmed',
  'exercised': 'exercised, no crash',
  'never-reached': 'never reached',
  'not-placed': 'not placed',
};
const ENTRIES = {
  none: 'no line ran',
  some: 'partly run'
};
const LINES_OF_A_GAP = 4;

function dataOf(id) {
  return JSON.parse(document.getElementById(id).textContent);
}

function readSites() {
  const {names, rows} = dataOf('site-data');
  const site = ([file, line, name, operation, millionths, state, attempts], index) => ({
    rank: index + 1,
    file: names[file],
    line,
    function: names[name],
    operation: names[operation],
    probability: millionths / 1e6,
    state,
    attempts,
  });
  return rows.map(site);
}

// Inlining gives a line many sites. It ranks as the best of them, and has got as far as any has.
function linesOf(sites) {
  const merge = (onLine, index) => ({
    ...onLine[0],
    rank: index + 1,
    operation: [...new Set(onLine.map((site) => site.operation))].join(', '),
    state: furthestState(onLine),
    attempts: onLine.reduce((most, site) => Math.max(most, site.attempts), 0),
  });
  return [...groupBy(sites, ({file, line}) => `${line} ${file}`).values()].map(merge);
}

function figureTiles({out, figures, crashes, findings}, sites) {
  const tile = (title, value, detail) =>
      html('div.card', html('dt', title), html('dd', html('b', value), html('span', detail)));
  const inState = (state) => sites.filter((site) => site.state === state).length;
  const reached = sites.length - inState('unreached');
  const inputs = crashes.faults.reduce((sum, fault) => sum + fault.count, 0);
  const speed = Math.round(figures.executions / Math.max(figures.seconds, 1));
  const confirmed = findings.filter((finding) => finding.fate === 'confirmed').length;
  const faults = tile('Faults', count(crashes.faults.length), `from ${counted(inputs, 'input')}`);
  faults.classList.toggle('alarm', crashes.faults.length > 0);
  if (!out) return [faults];
  return [
    faults,
    tile(
        'Sites reached', count(reached),
        `of ${count(sites.length)}, ${count(inState('triggered'))} triggered`),
    figures.lines[1] > 0 &&
        tile('Lines covered', count(figures.lines[0]), `of ${count(figures.lines[1])}`),
    findings.length > 0 &&
        tile('Findings confirmed', count(confirmed), `of ${count(findings.length)}`),
    tile('Executions', count(figures.executions), `${count(speed)} a second`),
    tile('Time', duration(figures.seconds), figures.running ? 'so far' : 'of fuzzing'),
  ].filter(Boolean);
}

function probabilityMeter({probability}) {
  return meter(probability, probability.toFixed(6));
}

function gapTable(lines, sources) {
  const split = (some, field) => [...groupBy(some, (site) => site[field]).values()];
  const functions = split(lines, 'file').flatMap((inFile) => split(inFile, 'function'));
  const gaps = functions.flatMap((all) => {
    const missed = all.filter((site) => site.state === 'unreached');
    return missed.length ? {best: missed[0], missed, total: all.length} : [];
  });
  if (!gaps.length) return empty('Every line was reached.');
  // Many sites are all but certain; among those, the larger gap comes first.
  const chance = (gap) => Math.round(gap.best.probability * 1000);
  gaps.sort(
      (left, right) => chance(right) - chance(left) || right.missed.length - left.missed.length);
  const kindOf = (gap) => gap.missed.length === gap.total ? 'none' : 'some';
  const lineLinks = ({best, missed}) => {
    const [first, ...others] = missed.map((site) => site.line).slice(0, LINES_OF_A_GAP);
    const more = others.flatMap((line) => [', ', sources.link(best.file, line, `${line}`)]);
    return [sources.link(best.file, first), ...more];
  };
  return searchableTable({
    items: gaps,
    size: 10,
    hint: 'Search functions and files',
    textOf: ({best}) => `${best.function} ${best.file}`,
    kinds: ENTRIES,
    kindOf,
    columns: [
      ['Function', 'wide', ({best}) => html('span.function', best.function)],
      ['Likeliest lines', 'wide', lineLinks],
      ['Lines missed', 'figure', (gap) => `${count(gap.missed.length)} of ${count(gap.total)}`],
      ['Highest probability', 'tight', ({best}) => probabilityMeter(best)],
    ],
  });
}

function nearMissTable(misses, sources) {
  if (!misses.length) return empty('None has been measured.');
  return pagedTable(misses, 10, [
    ['Line', 'wide', ({file, line}) => sources.link(file, line)],
    ['Function', 'wide', (miss) => html('span.function', miss.function)],
    ['Came', 'wide', (miss) => miss.description],
    ['With the input', 'wide', (miss) => html('code', miss.input)],
  ]);
}

function verdictTable(verdicts, sources) {
  return pagedTable(verdicts, 10, [
    ['Line', 'wide', ({file, line}) => sources.link(file, line)],
    ['Verdict', 'wide', ({description, guide}) => description + (guide ? ' (on the way)' : '')],
    ['With the input', 'wide', ({input}) => html('code', input ?? '')],
  ]);
}

function harnessTable(harnesses) {
  const chance = ({problem, chance_in_an_hour: part}) => problem ?
      [badge('triggered', 'failed'), ' ', problem] :
      meter(part, `${Math.min(99, Math.round(100 * part))}%`);
  return pagedTable(harnesses, 20, [
    ['Harness', 'wide', ({name}) => html('span.function', name)],
    ['Time', 'figure', ({seconds}) => duration(seconds)],
    ['Executions', 'figure', ({executions}) => count(executions)],
    ['Sites reached', 'figure', ({reached, sites}) => `${count(reached)} of ${count(sites)}`],
    ['Faults', 'figure', ({faults}) => count(faults)],
    ['Idle for', 'figure', (harness) => duration(harness.idle_seconds)],
    ['Chance', 'wide', chance],
  ]);
}

function uncalledTable(functions, sources) {
  return pagedTable(functions, 10, [
    ['Function', 'wide', (each) => html('span.function', each.function)],
    ['Line', 'wide', ({file, line}) => sources.link(file, line)],
    ['Sites', 'figure', ({sites}) => count(sites)],
    ['Expected faults', 'figure', ({risk}) => risk.toFixed(3)],
  ]);
}

function removeSection(id) {
  document.querySelectorAll(`#${id}, nav a[href="#${id}"]`).forEach((part) => part.remove());
}

function findingTable(findings, sources) {
  if (!findings.length) return empty('None were given. Add them with bayzzer analyze --findings.');
  return searchableTable({
    items: findings,
    size: 10,
    hint: 'Search findings',
    textOf: ({file, line, tool, rule, message}) => `${file}:${line} ${tool} ${rule} ${message}`,
    kinds: FATES,
    kindOf: (finding) => finding.fate,
    columns: [
      ['Fate', 'tight', ({fate}) => badge(fate, FATES[fate])],
      ['Line', 'wide', ({file, line}) => sources.link(file, line)],
      ['Placement', 'tight', (finding) => finding.outcome],
      ['Tool', 'tight', (finding) => finding.tool],
      ['Message', 'wide', ({rule, message}) => [message, ' ', html('span.faint', rule)]],
    ],
  });
}

function rankingTable(lines, sources) {
  const state = ({state, attempts}) =>
      badge(state, STATES[state] + (state === 'tried' && attempts > 1 ? ` ×${attempts}` : ''));
  return searchableTable({
    items: lines,
    size: 20,
    hint: 'Search by file:line, function or operation',
    textOf: (site) => `${site.file}:${site.line} ${site.function} ${site.operation}`,
    kinds: STATES,
    kindOf: (site) => site.state,
    columns: [
      ['Rank', 'figure', (site) => count(site.rank)],
      ['Probability', 'tight', probabilityMeter],
      ['Line', 'wide', ({file, line}) => sources.link(file, line)],
      ['Function', 'wide', (site) => html('span.function', site.function)],
      ['Operation', 'tight', (site) => site.operation],
      ['State', 'tight', state],
    ],
  });
}

function main() {
  const page = dataOf('page-data');
  const {faults, set_aside: setAside} = page.crashes;
  const sites = readSites();
  const lines = linesOf(sites);
  const findings = distinct(page.findings, JSON.stringify);
  const sources = new Sources(page.sources, lines, findings);
  const verdicts = dataOf('verdict-data');
  const sections = {
    figures: figureTiles({...page, findings}, sites),
    harnesses: [harnessTable(page.harnesses)],
    uncalled: [uncalledTable(page.uncalled, sources)],
    progress: [progressPlot(page.history)],
    faults: [faultList(page.crashes, sources), setAsideList(setAside, sources)],
    verdicts: [verdictTable(verdicts, sources)],
    near: [nearMissTable(page.near_misses, sources)],
    unreached: [gapTable(lines, sources)],
    findings: [findingTable(findings, sources)],
    ranking: [rankingTable(lines, sources)],
    source: [sources.viewer(faults[0])],
  };
  for (const [id, parts] of Object.entries(sections)) document.getElementById(id).append(...parts);
  if (!verdicts.length) removeSection('verdicts');
  if (!page.uncalled.length) removeSection('uncalled');
  removeSection(page.harnesses.length > 1 ? 'progress' : 'harnesses');
  if (page.out || sites.length) return;
  // Inputs that were replayed without a campaign.
  ['progress', 'near', 'unreached', 'findings', 'ranking'].forEach(removeSection);
}

main();
