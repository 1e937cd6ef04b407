// Faults, and the inputs that were set aside.

const GROUPING_FRAMES = 5;
const REASONS = {
  'no-crash': 'no longer crashes',
  'timed-out': 'ran out of time',
  'not-replayed': 'could not be replayed',
};

function stackList(title, frames, sources) {
  if (!frames.length) return null;
  const item = (frame) => {
    const address = `${frame.module}+0x${frame.offset.toString(16)}`;
    const place = frame.file ? sources.link(frame.file, frame.line) : html('span.place', address);
    return html('li', html('span.function', frame.function), place);
  };
  const list = (part, start) => having(html('ol', part.map(item)), {start});
  const outer = frames.slice(GROUPING_FRAMES);
  const summary = html('summary', counted(outer.length, 'more frame'));
  return html(
      'div.stack', html('h3', title), list(frames.slice(0, GROUPING_FRAMES), 0),
      outer.length > 0 && html('details', summary, list(outer, GROUPING_FRAMES)));
}

function commandBox(command) {
  const code = html('code', command);
  const button = html('button', 'Copy');
  button.onclick = () => {
    // Where the clipboard is refused, the selection still serves.
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(() => button.textContent = 'Copied', () => {});
  };
  return html('div.command', code, button);
}

function faultBody(fault, sources) {
  const recorded = 'It was not replayed; this is what the campaign recorded.';
  return html(
      'div.body', html('p', fault.replayed ? fault.detail : recorded),
      sources.snippet(fault.file, fault.line),
      html(
          'div.stacks', stackList('Crashed at', fault.frames, sources),
          stackList('Freed at', fault.freed_at, sources),
          stackList('Allocated at', fault.allocated_at, sources)),
      html('h3', 'Replay'), commandBox(fault.command));
}

function faultList({faults, in_doubt: isInDoubt}, sources) {
  if (!faults.length) {
    return empty(isInDoubt ? 'Could not check: some inputs are in doubt.' : 'No faults.');
  }
  const entry = (fault) => {
    const first = fault.seconds === null ? '' : ` · first after ${duration(fault.seconds)}`;
    const summary = html(
        'summary', badge('triggered', fault.kind),
        fault.known !== null && (fault.known ? badge('unreached', 'known') : badge('tried', 'new')),
        html('span.function', fault.function), fault.file && sources.link(fault.file, fault.line),
        html('span.facts', counted(fault.count, 'input') + first));
    return having(
        html('details.fault', summary, faultBody(fault, sources)), {open: fault === faults[0]});
  };
  return paged(faults, 20, (shown) => html('div', shown.map(entry)));
}

function setAsideList(inputs, sources) {
  if (!inputs.length) return '';
  const recorded = ({kind, file, line}) => kind && [`${kind} at `, sources.link(file, line)];
  const table = pagedTable(inputs, 10, [
    ['Outcome', 'tight', (input) => badge('unreached', REASONS[input.reason])],
    ['Recorded as', 'wide', recorded],
    ['Replay', 'wide', (input) => html('code', input.command)],
  ]);
  const title = `Set aside: ${counted(inputs.length, 'input')} that crashed only under the fuzzer`;
  return html('details.aside', html('summary', title), table);
}
