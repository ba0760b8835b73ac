// The REST API. Paths are relative, so the page also works behind a proxy that adds a prefix.

const TOKEN = 'weir-token';
const PATIENCE_MS = 15_000;
const POLL_MS = 250;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** It is kept only for this tab. A header cannot carry what no token may hold. */
export const useToken = (token) => sessionStorage.setItem(TOKEN, token.replace(/[^!-~]/g, '?'));
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

export async function ask(path, body) {
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    body: body && JSON.stringify(body),
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.errors[0]);
  return answer;
}

export const pause = (millis) => new Promise((resolve) => { setTimeout(resolve, millis); });

/** Takes a savepoint, with which the job may stop. Resolves to its location. */
export async function takeSavepoint(jobId, { stops, directory, drain }) {
  const started = stops
    ? await ask(`jobs/${jobId}/stop`, { targetDirectory: directory, drain })
    : await ask(`jobs/${jobId}/savepoints`, { 'target-directory': directory });
  for (;;) {
    const { status, operation } = await ask(`jobs/${jobId}/savepoints/${started['request-id']}`);
    if (operation?.['failure-cause']) throw new Error(operation['failure-cause']['stack-trace']);
    if (status.id === 'COMPLETED') return operation.location;
    await pause(POLL_MS);
  }
}
