// Lag by partition over time. Only this tab remembers it; Prometheus is for longer stretches.

import { brief, html, nothing, span, svg } from './dom.js';

const KEPT_MS = 10 * 60_000;
const SHORTEST_MS = 30_000;
/** A longer silence breaks the line. */
const LONGEST_GAP_MS = 5000;
const MOST_LINES = 8;
const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [600, 190, 46, 8, 20];

export const partitionsOf = (job) => job.operators.flatMap(({ name, assignment }) =>
  (assignment?.subtasks ?? []).flatMap(({ subtask, partitions }) =>
    partitions.map((partition) => ({ ...partition, source: name, subtask }))));

/** The least of 1, 2, 5, 10 and so on that is no lower, from 10. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return [1, 2, 5, 10].map((step) => step * power).find((top) => top >= value);
}

export class LagHistory {
  /** By source and partition: its name, and its samples as [time, lag]. */
  #series = new Map();

  #now = 0;

  add(job) {
    this.#now = job.now;
    for (const { source, topic, partition, lag } of partitionsOf(job)) {
      if (lag === null) continue;
      const key = JSON.stringify([source, topic, partition]);
      if (!this.#series.has(key)) this.#series.set(key, { name: `${topic}-${partition}`, samples: [] });
      this.#series.get(key).samples.push([job.now, lag]);
    }
    for (const [key, series] of this.#series) {
      series.samples = series.samples.filter(([at]) => at > job.now - KEPT_MS);
      if (series.samples.length === 0) this.#series.delete(key);
    }
  }

  draw() {
    const all = [...this.#series.values()];
    if (all.length === 0) return [nothing('No lag is known.')];
    const peak = ({ samples }) => Math.max(...samples.map(([, lag]) => lag));
    const worst = new Set(all.map((one) => [peak(one), one]).sort(([a], [b]) => b - a)
      .slice(0, MOST_LINES).map(([, one]) => one));
    const shown = all.filter((one) => worst.has(one));
    const top = roundUp(Math.max(...shown.map(peak)));
    const stretch = Math.max(SHORTEST_MS, ...shown.map(({ samples }) => this.#now - samples[0][0]));
    const x = (at) => (WIDTH - 2 - ((this.#now - at) / stretch) * (WIDTH - 2 - LEFT)).toFixed(1);
    const y = (lag) => (HEIGHT - BOTTOM - (lag / top) * (HEIGHT - BOTTOM - TOP)).toFixed(1);
    const path = (samples) => samples.map(([at, lag], index) =>
      `${index > 0 && at - samples[index - 1][0] < LONGEST_GAP_MS ? 'L' : 'M'}${x(at)} ${y(lag)}h0`).join('');
    const label = (left, base, anchor, text) =>
      svg('text', { class: 'faint', x: left, y: base, 'text-anchor': anchor }, text);
    return [
      svg('svg', { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: 'img', 'aria-label': 'Lag in records over time' },
        [0, top / 2, top].flatMap((lag) => [
          svg('path', { class: 'grid', d: `M${LEFT} ${y(lag)}H${WIDTH}` }),
          label(LEFT - 6, Number(y(lag)) + 4, 'end', brief(lag))]),
        label(LEFT, HEIGHT - 3, 'start', `${span(stretch)} ago`), label(WIDTH, HEIGHT - 3, 'end', 'now'),
        shown.map(({ samples }, index) => svg('path', { class: `series hue${index}`, d: path(samples) }))),
      html('p', { class: 'legend' },
        shown.map(({ name }, index) => html('span', {}, html('b', { class: `hue${index}` }, '━ '), name)),
        all.length > shown.length ? `the ${shown.length} highest of ${all.length}` : ''),
    ];
  }
}
