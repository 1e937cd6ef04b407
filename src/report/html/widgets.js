// The parts that every section is built from. All scripts here are joined into one module.

const DAY = 86400;
const NUMBERS = new Intl.NumberFormat('en');
const STATES = {
  triggered: 'triggered',
  tried: 'tried',
  reached: 'reached, untried',
  unreached: 'never reached',
};

// Strings among the children become text nodes, so data never turns into markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

// `selector` is a tag, then any classes, each after a dot.
function html(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  return fill(document.createElement(tag), classes[0] ? {class: classes.join(' ')} : {}, children);
}

function having(element, properties) {
  return Object.assign(element, properties);
}

function count(number) {
  return NUMBERS.format(number);
}

function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
}

// In its two largest units.
function duration(seconds) {
  if (seconds < 10) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.floor(seconds);
  const parts = [
    [Math.floor(whole / DAY), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'min'],
    [whole % 60, 's'],
  ];
  const first = parts.findIndex(([amount]) => amount);
  return parts.slice(first, first + 2).filter(([amount]) => amount).flat().join(' ');
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

function distinct(items, keyOf) {
  return [...groupBy(items, keyOf).values()].map(([first]) => first);
}

function furthestState(sites) {
  return Object.keys(STATES).find((state) => sites.some((site) => site.state === state));
}

function badge(kind, text) {
  return html(`span.badge.${kind}`, text);
}

function meter(share, text) {
  const bar = html('span');
  bar.style.width = `${100 * share}%`;
  return html('span.measure', html('span.meter', bar), text);
}

function empty(text) {
  return html('p.card.empty', text);
}

// A card that shows one page of `items`. `draw` gets the items of that page.
function paged(items, size, draw) {
  const content = html('div.content');
  const range = html('span.range');
  const [back, forward] = [['Previous', -size], ['Next', size]].map(
      ([label, step]) => having(html('button', label), {onclick: () => show(start + step)}));
  const footer = html('footer', range, back, forward);
  let start = 0;
  function show(first) {
    start = first;
    const end = Math.min(start + size, items.length);
    const shown = items.slice(start, end);
    content.replaceChildren(shown.length ? draw(shown) : html('p.empty', 'Nothing matches.'));
    range.textContent = `${count(start + 1)}–${count(end)} of ${count(items.length)}`;
    back.disabled = start === 0;
    forward.disabled = end === items.length;
    footer.hidden = items.length <= size;
  }
  show(0);
  return html('div.card', content, footer);
}

// Each column is a heading, a class, and a function that gives an item's cell.
function pagedTable(items, size, columns) {
  const heading = ([text, style]) => html(`th.${style}`, text);
  const row = (item) => html('tr', columns.map(([, style, of]) => html(`td.${style}`, of(item))));
  const head = () => html('thead', html('tr', columns.map(heading)));
  return paged(items, size, (shown) => html('table', head(), html('tbody', shown.map(row))));
}

// A table with a search box, and a button for each of `kinds`. Every word must match.
function searchableTable({items, size, columns, hint, textOf, kinds, kindOf}) {
  const box = having(html('input'), {type: 'search', placeholder: hint, ariaLabel: hint});
  const result = html('div');
  const byKind = groupBy(items, kindOf);
  const choices = Object.entries(kinds).map(([kind, label]) => [label, byKind.get(kind) ?? []]);
  const buttons = [['all', items], ...choices].map(([label, members]) => {
    const button = html('button', label, html('small', count(members.length)));
    return having(button, {onclick: () => choose(button, members)});
  });
  let chosen;
  function choose(pressed, members) {
    for (const button of buttons) button.ariaPressed = button === pressed;
    chosen = members;
    search();
  }
  function search() {
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (item) => {
      const text = textOf(item).toLowerCase();
      return words.every((word) => text.includes(word));
    };
    result.replaceChildren(pagedTable(words[0] ? chosen.filter(matches) : chosen, size, columns));
  }
  box.oninput = search;
  choose(buttons[0], items);
  return html('div', html('div.controls', box, html('div.choices', buttons)), result);
}
