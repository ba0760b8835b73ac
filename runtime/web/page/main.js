// Chooses the view from the address, which is #/jobs/ID for a job, and keeps it fresh.

import { ask, hasToken, pause, Refusal, useToken } from './api.js';
import { badge, byId, count, html, show, table, time } from './dom.js';
import { checkpointAgeOf, lagOf, refreshJob } from './job.js';

const REFRESH_MS = 1000;

/** Cuts the pause before the next refresh short. */
let hurry = () => {};

async function refreshList() {
  const jobs = await ask('weir/jobs');
  document.title = 'Weir';
  show('jobs', table([
    ['Name', (job) => html('a', { href: `#/jobs/${job.id}` }, job.name), 'prose'],
    ['State', (job) => [badge(job.state), ` ${job.detail}`], 'prose'],
    ['Parallelism', (job) => count(job.parallelism), 'number'],
    ['Lag', (job) => count(lagOf(job)), 'number'],
    ['Restarts', (job) => count(job.restarts), 'number'],
    ['Last checkpoint', checkpointAgeOf],
    ['Submitted (UTC)', (job) => time(job.start_time)],
  ], jobs.reverse(), 'There is none. Submit one with weir run -m.'));
}

function switchTo(view) {
  for (const id of ['login', 'list', 'job']) byId(id).hidden = id !== view;
}

function complain(text) {
  byId('trouble').hidden = !text;
  show('trouble', text);
}

async function refresh() {
  const job = /^#\/jobs\/([^/?]+)$/.exec(location.hash)?.[1];
  try {
    const cluster = await ask('overview');
    show('cluster', [
      `TaskManagers: ${cluster.taskmanagers}`,
      `Free slots: ${cluster['slots-available']} of ${cluster['slots-total']}`,
      cluster['flink-version'].replace('weir-', 'Release '),
    ].join(' · '));
    await (job ? refreshJob(job) : refreshList());
    switchTo(job ? 'job' : 'list');
    complain('');
  } catch (error) {
    if (!(error instanceof Refusal)) {
      complain('The JobManager does not answer, so what is shown may be out of date.');
    } else if (error.status === 401) {
      switchTo('login');
      complain(hasToken() ? 'That token is wrong.' : '');
    } else {
      if (error.status === 404) switchTo(null);
      complain(error.message);
    }
  }
}

byId('login').onsubmit = (event) => {
  event.preventDefault();
  useToken(byId('token').value.trim());
  hurry();
};
window.onhashchange = () => hurry();

for (;;) {
  const hurried = new Promise((resolve) => { hurry = resolve; });
  await refresh();
  await Promise.race([hurried, pause(REFRESH_MS)]);
}
