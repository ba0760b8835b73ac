// A job's operators from left to right, with their rates and how they spend their time.

import { brief, percent, size, svg, time } from './dom.js';

const WIDTH = 226;
const HEIGHT = 132;
const GAP_X = 70;
const GAP_Y = 16;
const PADDING = 10;
const SMALLEST_SCALE = 0.75;
const LONGEST_NAME = 26;
/** From this share of its time spent waiting, an operator is marked as held up. */
const HELD_UP = 0.5;

/** Each stands one column after its last input. Inputs come first in the list. */
function lay(operators) {
  const places = [];
  const filled = [];
  for (const { inputs } of operators) {
    const from = inputs.map((input) => places[input.operator]);
    const column = Math.max(-1, ...from.map((place) => place.column)) + 1;
    const row = Math.max(filled[column] ?? 0, from[0]?.row ?? 0);
    filled[column] = row + 1;
    places.push({ column, row, x: 1 + column * (WIDTH + GAP_X), y: 1 + row * (HEIGHT + GAP_Y) });
  }
  return places;
}

function edge(from, to, routing) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const bend = x2 - GAP_X / 2;
  return svg('g', {},
    svg('path', { class: 'edge', d: `M${x1} ${y1}H${x2 - GAP_X}C${bend} ${y1} ${bend} ${y2} ${x2 - 6} ${y2}` }),
    svg('path', { class: 'arrow', d: `M${x2} ${y2}l-8 -4v8z` }),
    svg('text', { class: 'faint', x: bend, y: (y1 + y2) / 2 - 8, 'text-anchor': 'middle' }, routing));
}

function node(operator, { x, y }) {
  const inner = WIDTH - 2 * PADDING;
  const line = (top, left, right, kind = '') => [
    svg('text', { class: kind, x: PADDING, y: top }, left),
    svg('text', { class: kind, x: WIDTH - PADDING, y: top, 'text-anchor': 'end' }, right)];
  const bar = (kind, from, share) =>
    svg('rect', { class: kind, x: PADDING + from * inner, y: 52, width: share * inner, height: 7 });
  const busy = Math.min(1, operator.busy ?? 0);
  const waiting = Math.min(1 - busy, operator.back_pressured ?? 0);
  const letters = [...operator.name];
  const name = letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join('')}…` : operator.name;
  const dropped = [['late', operator.records_late], ['rejected', operator.records_rejected]]
    .filter(([, records]) => records).map(([word, records]) => `${brief(records)} ${word}`);
  return svg('g', { class: 'operator', transform: `translate(${x} ${y})` },
    svg('title', {}, operator.name),
    svg('rect', { class: `node ${waiting >= HELD_UP ? 'held' : ''}`, width: WIDTH, height: HEIGHT, rx: 6 }),
    svg('text', { class: 'name', x: PADDING, y: 21 }, name),
    line(42, `in ${brief(operator.records_in_per_second)}/s`, `out ${brief(operator.records_out_per_second)}/s`),
    bar('track', 0, 1), bar('busy', 0, busy), bar('back-pressured', busy, waiting),
    line(76, `busy ${percent(operator.busy)}`, `back-pressure ${percent(operator.back_pressured)}`, 'faint'),
    line(100, 'watermark', time(operator.watermark), 'faint'),
    line(120, [`×${operator.parallelism}`, ...dropped].join(' · '),
      operator.state_bytes === null ? '' : `state ${size(operator.state_bytes)}`, 'faint'));
}

/** It shrinks a little to fit into `room`, and beyond that has to be scrolled. */
export function drawGraph(operators, room) {
  const places = lay(operators);
  const width = Math.max(0, ...places.map(({ x }) => x + WIDTH + 1));
  const height = Math.max(0, ...places.map(({ y }) => y + HEIGHT + 1));
  const scale = Math.min(1, Math.max(SMALLEST_SCALE, room / width));
  return svg('svg', { width: Math.floor(width * scale), viewBox: `0 0 ${width} ${height}` },
    operators.flatMap(({ inputs }, index) =>
      inputs.map((input) => edge(places[input.operator], places[index], input.routing))),
    operators.map((operator, index) => node(operator, places[index])));
}
