// Builds elements and words figures. Strings only ever become text nodes, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function update(parent, wanted) {
  const present = [...parent.childNodes];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) parent.append(node);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) update(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
}

/** Changes only what differs, so that a selection, the focus and a click outlast a refresh. */
export function show(id, ...children) {
  update(byId(id), [...html('div', {}, ...children).childNodes]);
}

export const nothing = (text) => html('p', { class: 'none' }, text);

/** A column is [heading, cell of a row, class]. */
export function table(columns, rows, ifEmpty) {
  if (rows.length === 0) return nothing(ifEmpty);
  const line = (tag, content) =>
    html('tr', {}, columns.map((column) => html(tag, { class: column[2] ?? '' }, content(column))));
  return html('table', {},
    html('thead', {}, line('th', ([heading]) => heading)),
    html('tbody', {}, rows.map((row) => line('td', ([, cell]) => cell(row)))));
}

export function badge(state) {
  const tone = { RUNNING: 'good', COMPLETED: 'good', FINISHED: '', CANCELED: '', FAILED: 'bad' };
  return html('span', { class: `badge ${tone[state] ?? 'warn'}` }, state);
}

const orUnknown = (word) => (value) => (value === null || value === undefined ? '–' : word(value));

export const count = orUnknown((value) => value.toLocaleString('en-US'));
export const brief = orUnknown((value) =>
  value.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 1 }));
export const percent = orUnknown((share) => `${Math.round(share * 100)}%`);

export const size = orUnknown((bytes) => {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
});

export const span = orUnknown((millis) => {
  const units = [[86_400_000, 'd'], [3_600_000, 'h'], [60_000, 'min'], [1000, 's']];
  const [length, unit] = units.find(([one]) => millis >= 2 * one) ?? [1, 'ms'];
  return `${Math.round(millis / length)} ${unit}`;
});

/** In UTC, as the log has it. A final watermark is beyond any date. */
export const time = orUnknown((millis) => {
  const date = new Date(millis);
  return Number.isNaN(date.getTime()) ? 'the end' : date.toISOString().slice(0, -5).replace('T', ' ');
});
