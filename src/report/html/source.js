// Annotated source. The viewer builds only the lines that are in sight.

const LINE_PIXELS = 20;
const LINES_IN_SIGHT = 28;
const SNIPPET_MARGIN = 3;
const LONGEST_LINE = 1000;

class Sources {
  #files;
  #indices;
  #sites;
  #findings;
  #opened = new Map();

  constructor(files, sites, findings) {
    this.#files = files;
    this.#indices = new Map(files.map(({file}, index) => [file, index]));
    this.#sites = groupBy(sites, (site) => site.file);
    this.#findings = groupBy(findings, (finding) => finding.file);
  }

  // A link into the viewer if the report holds the file, else plain text.
  link(file, line, text = line ? `${file}:${line}` : file) {
    const index = this.#indices.get(file);
    if (!this.#files[index]?.text) return html('span.place', text);
    return having(html('a.place', text), {href: `#source/${index}/${line || 1}`});
  }

  snippet(file, line) {
    const index = this.#indices.get(file);
    if (!line || !this.#files[index]?.text) return null;
    const first = Math.max(1, line - SNIPPET_MARGIN);
    return html('div.code', html('div', this.#rows(index, first, line + SNIPPET_MARGIN, line)));
  }

  // `start` is the place that it shows until a link is followed.
  viewer(start) {
    if (!this.#files.length) return empty('The report holds no source.');
    const options = this.#files.map(({file}, index) => new Option(file, index));
    options.sort((left, right) => left.text.localeCompare(right.text));
    const chooser = having(html('select', options), {ariaLabel: 'File'});
    const note = html('p.note');
    const rows = html('div');
    const sheet = html('div', rows);
    const pane = having(html('div.code.card', sheet), {tabIndex: 0});
    pane.style.maxHeight = `${LINES_IN_SIGHT * LINE_PIXELS}px`;
    let chosenLine;

    const paint = () => {
      const above = Math.floor(pane.scrollTop / LINE_PIXELS);
      rows.style.translate = `0 ${above * LINE_PIXELS}px`;
      const last = above + LINES_IN_SIGHT + 1;
      rows.replaceChildren(...this.#rows(Number(chooser.value), above + 1, last, chosenLine));
    };
    const show = (index, line) => {
      const {file, text, note: remark} = this.#files[index];
      chooser.value = index;
      chosenLine = line ?? this.#sites.get(file)?.[0].line ?? 1;
      having(note, {textContent: remark, hidden: !remark});
      pane.hidden = !text;
      sheet.style.height = `${this.#open(index).lines.length * LINE_PIXELS}px`;
      pane.scrollTop = (chosenLine - LINES_IN_SIGHT / 2) * LINE_PIXELS;
      paint();
    };
    const follow = () => {
      const [, index, line] = location.hash.match(/^#source\/(\d+)\/(\d+)$/) ?? [];
      if (!this.#files[index]) return;
      show(Number(index), Number(line));
      pane.closest('section').scrollIntoView();
    };
    pane.onscroll = paint;
    chooser.onchange = () => show(Number(chooser.value));
    addEventListener('hashchange', follow);
    // A link to the place that the address already names changes nothing by itself.
    addEventListener('click', (event) => event.target.href === location.href && follow());
    // The pane cannot scroll until it is in the page.
    queueMicrotask(() => {
      const index = this.#indices.get(start?.file);
      show(index ?? 0, index === undefined ? undefined : start.line);
      follow();
    });
    const legend = Object.entries(STATES).map(([state, text]) => html(`span.key.${state}`, text));
    legend.push(html('span.key.covered', 'line runs'), html('span.key.missed', 'line never runs'));
    return html('div', html('div.controls', chooser, html('div.legend', legend)), note, pane);
  }

  #open(index) {
    if (!this.#opened.has(index)) {
      const {file, text, covered, missed} = this.#files[index];
      const runs = new Map([
        ...covered.map((line) => [line, '.covered']), ...missed.map((line) => [line, '.missed'])
      ]);
      const byLine = (items) => groupBy(items.get(file) ?? [], (item) => item.line);
      const lines = text?.split(/\r\n|\r|\n/) ?? [];
      this.#opened.set(
          index, {lines, runs, sites: byLine(this.#sites), findings: byLine(this.#findings)});
    }
    return this.#opened.get(index);
  }

  #rows(index, first, last, chosenLine) {
    const {lines, runs, sites, findings} = this.#open(index);
    return lines.slice(first - 1, last).map((text, offset) => {
      const line = first + offset;
      const here = sites.get(line) ?? [];
      const state = furthestState(here);
      const remark = ({tool, message}) => `${tool}: ${message || 'finding'}`;
      const remarks = [...new Set((findings.get(line) ?? []).map(remark))];
      const row = html(
          `div.row.${state ?? 'plain'}`, html(`span.number${runs.get(line) ?? ''}`, line),
          html('span.chance', here[0]?.probability.toFixed(3)),
          html('span.text', text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text),
          remarks.map((text) => html('span.remark', text)));
      row.classList.toggle('chosen', line === chosenLine);
      row.title = here.map((site) => `rank ${site.rank}: ${site.operation}, ${STATES[site.state]}`)
                      .join('\n');
      return row;
    });
  }
}
