// Sites reached and triggered over time, above a strip that shows the stage.

const STAGES = {
  'explore-between-functions': 'exploring between functions',
  'explore-within-functions': 'exploring within functions',
  'exploit': 'exploiting',
};
const PLOT = {
  width: 1080,
  height: 262,
  left: 52,
  right: 1064,
  strip: 226,
  stripHeight: 10
};
const PANELS = [
  {series: 'reached', top: 14, bottom: 138, ticks: 4},
  {series: 'triggered', top: 162, bottom: 214, ticks: 2},
];
// In seconds. Past these, the step is a round number of days.
const TIME_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
const MOST_TIME_TICKS = 10;

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

// The least of 1, 2, 5, 10, 20… that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= least);
}

function multiples(step, limit) {
  return Array.from({length: Math.floor(limit / step) + 1}, (_, index) => index * step);
}

function plotPanel(history, x, {series, top, bottom, ticks}) {
  const most = Math.max(1, ...history.map((moment) => moment[series]));
  const step = roundStep(most / ticks);
  const ceiling = Math.ceil(most / step) * step;
  const y = (value) => bottom - (bottom - top) * value / ceiling;
  const gridLine = (value) =>
      [svg('path', {class: 'grid', d: `M${PLOT.left} ${y(value)}H${PLOT.right}`}),
       svg('text', {class: 'value', x: PLOT.left - 8, y: y(value) + 4}, count(value)),
  ];
  const grid = multiples(step, ceiling).flatMap(gridLine);
  const steps = history.map((moment) => `H${x(moment.seconds)}V${y(moment[series])}`);
  const line = `M${PLOT.left} ${bottom}${steps.join('')}`;
  const area = svg('path', {class: 'area', d: `${line}V${bottom}Z`});
  return svg('g', {class: series}, grid, area, svg('path', {class: 'line', d: line}));
}

function stageStrip(history, x) {
  const changes = history.filter((moment, index) => moment.stage !== history[index - 1]?.stage);
  return changes.map(({stage, seconds}, index) => {
    const from = x(index ? seconds : 0);
    const width = x((changes[index + 1] ?? history.at(-1)).seconds) - from;
    return svg('rect', {class: stage, x: from, y: PLOT.strip, width, height: PLOT.stripHeight});
  });
}

function progressPlot(history) {
  const end = history.at(-1)?.seconds;
  if (!end) return empty('The campaign has recorded no progress yet.');
  const span = PLOT.right - PLOT.left;
  const x = (seconds) => PLOT.left + span * seconds / end;
  const least = end / MOST_TIME_TICKS;
  const step = TIME_STEPS.find((each) => each >= least) ?? DAY * roundStep(least / DAY);
  const times = multiples(step, end).map(
      (seconds) => svg('text', {x: x(seconds), y: PLOT.height - 8}, duration(seconds)));
  const cursor = svg('path', {class: 'cursor'});
  const label = 'Sites reached and triggered over time, and the stages';
  const plot = svg(
      'svg', {'viewBox': `0 0 ${PLOT.width} ${PLOT.height}`, 'role': 'img', 'aria-label': label},
      PANELS.map((panel) => plotPanel(history, x, panel)), stageStrip(history, x), times, cursor);

  const readout = html('span.readout');
  plot.onpointermove = (event) => {
    const box = plot.getBoundingClientRect();
    const at = (event.clientX - box.left) * PLOT.width / box.width;
    const {seconds, reached, triggered} =
        history.findLast((moment) => x(moment.seconds) <= at) ?? history[0];
    cursor.setAttribute('d', `M${x(seconds)} ${PANELS[0].top}V${PLOT.strip}`);
    readout.textContent =
        `${duration(seconds)}: ${count(reached)} reached, ${count(triggered)} triggered`;
  };
  plot.onpointerleave = () => {
    cursor.removeAttribute('d');
    readout.textContent = '';
  };
  const keys = Object.entries({reached: 'sites reached', triggered: 'sites triggered', ...STAGES});
  const legend = html('figcaption', keys.map(([kind, text]) => html(`span.key.${kind}`, text)));
  return html('figure.card', legend, html('div.content', plot), readout);
}
