// The view of one job, and its buttons.

import { ask, takeSavepoint } from './api.js';
import { badge, byId, count, html, show, size, span, table, time } from './dom.js';
import { drawGraph } from './graph.js';
import { LagHistory, partitionsOf } from './lag.js';

const MOST_PARTITIONS = 200;

/** The job on the screen, and its history. */
let shown = null;
let lagHistory = null;
let isOperating = false;

/** Null unless every source's is known. */
export function lagOf(job) {
  const lags = job.operators.filter(({ role }) => role === 'source').map(({ lag }) => lag);
  return lags.length === 0 || lags.includes(null) ? null : lags.reduce((sum, lag) => sum + lag);
}

export const checkpointAgeOf = (job) =>
  (job.last_checkpoint ? `${span(Math.max(0, job.now - job.last_checkpoint.time))} ago` : 'none');

function showFacts(job) {
  show('facts', [
    ['Lag', count(lagOf(job))],
    ['Last checkpoint', job.checkpoint_interval_ms === null ? 'off' : checkpointAgeOf(job)],
    ['Checkpoints', `${count(job.checkpoints_completed)} done, ${count(job.checkpoints_failed)} failed`],
    ['Restarts', count(job.restarts)],
    ['Parallelism', count(job.parallelism)],
    ['Submitted (UTC)', time(job.start_time)],
    ['Id', job.id],
  ].map(([term, value]) => html('div', {}, html('dt', {}, term), html('dd', {}, value))));
}

function showPartitions(job) {
  let partitions = partitionsOf(job);
  const warnings = job.operators.flatMap(({ name, assignment }) =>
    (assignment?.warnings ?? []).map((warning) => `${name} ${warning}`));
  if (partitions.length > MOST_PARTITIONS) {
    warnings.push(`These are the ${MOST_PARTITIONS} of ${partitions.length} with the most lag.`);
    partitions = partitions.sort((a, b) => b.lag - a.lag).slice(0, MOST_PARTITIONS);
  }
  show('partitions', table([
    ['Partition', (one) => `${one.topic}-${one.partition}`],
    ['Subtask', (one) => count(one.subtask), 'number'],
    ['Offset', (one) => count(one.offset), 'number'],
    ['Lag', (one) => count(one.lag), 'number'],
    ['Watermark (UTC)', (one) => `${time(one.watermark)}${one.idle ? ', idle' : ''}${one.paused ? ', paused' : ''}`],
  ], partitions, 'None is being read.'), warnings.map((text) => html('p', { class: 'warn' }, text)));
}

function showHistory(checkpoints, failures) {
  show('checkpoints', table([
    ['Number', (one) => count(one.id), 'number'],
    ['Begun (UTC)', (one) => time(one.trigger_timestamp)],
    ['Took', (one) => span(one.end_to_end_duration), 'number'],
    ['Size', (one) => size(one.state_size), 'number'],
    ['Outcome', (one) => [badge(one.status), ' ',
      one.failure_message ?? (one.is_savepoint ? one.external_path : '')], 'prose'],
  ], checkpoints, 'None has been taken.'));
  show('failures', table([
    ['When (UTC)', (one) => time(one.timestamp)],
    ['Cause', (one) => (one.taskName ? `${one.taskName}: ` : '') + one.stacktrace, 'prose'],
  ], failures, 'Nothing has failed.'));
}

function enableButtons() {
  for (const id of ['savepoint', 'stop']) byId(id).disabled = isOperating || shown.state !== 'RUNNING';
}

export async function refreshJob(idOrName) {
  const job = await ask(`weir/jobs/${idOrName}`);
  const [checkpoints, exceptions] =
    await Promise.all([ask(`jobs/${job.id}/checkpoints`), ask(`jobs/${job.id}/exceptions`)]);
  if (job.id !== shown?.id) {
    lagHistory = new LagHistory();
    byId('outcome').hidden = true;
  }
  shown = job;
  lagHistory.add(job);
  document.title = `${job.name} · Weir`;
  show('name', job.name);
  show('state', badge(job.state), ` ${job.detail}`);
  enableButtons();
  showFacts(job);
  show('graph', drawGraph(job.operators, byId('graph').clientWidth || document.body.clientWidth));
  show('lag', lagHistory.draw());
  showPartitions(job);
  showHistory(checkpoints.history, exceptions.exceptionHistory.entries);
}

function report(tone, text) {
  Object.assign(byId('outcome'), { hidden: false, className: tone, textContent: text });
}

function confirmed(job, stops) {
  show('question', stops ? `Stop ${job.name} with a savepoint?` : `Take a savepoint of ${job.name}?`);
  show('confirm', stops ? 'Stop the job' : 'Take it');
  byId('drain-choice').hidden = !stops;
  byId('drain').checked = false;
  const dialog = byId('ask');
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue === 'yes'); });
}

async function operate(stops) {
  const job = shown;
  if (!await confirmed(job, stops)) return;
  isOperating = true;
  enableButtons();
  report('', stops ? 'Stopping…' : 'Taking a savepoint…');
  try {
    const location = await takeSavepoint(job.id,
      { stops, directory: byId('directory').value.trim(), drain: byId('drain').checked });
    report('good', `${stops ? 'The job has stopped. ' : ''}The savepoint is at ${location}`);
  } catch (error) {
    report('bad', error.message);
  }
  isOperating = false;
  enableButtons();
}

byId('savepoint').onclick = () => operate(false);
byId('stop').onclick = () => operate(true);
