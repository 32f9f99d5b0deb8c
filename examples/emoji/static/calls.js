// Requests that outlast a restart or a bad connection.

const PATIENCE_MILLISECONDS = 10_000;
const PAUSE_MILLISECONDS = 1000;

/** @returns {Promise<void>} */
export const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));

/** Lets the server tell a retry from a new request. `randomUUID` would need HTTPS. */
export const retryKey = () => crypto.getRandomValues(new Uint8Array(16)).join("-");

/**
 * Gives the game's reply, however many tries that takes, and says so in `status` meanwhile.
 * A refusal is thrown, with the game's own words and the HTTP `status`.
 * @param {string} path
 * @param {{ body?: object, token: string | null, status: HTMLElement }} options
 * @returns {Promise<unknown>}
 */
export async function call(path, { body, token, status }) {
  /** @type {RequestInit} */
  const request = {
    method: body ? "POST" : "GET",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: JSON.stringify(body),
  };
  let answer;
  while (!(answer = await attempt(path, request))) {
    status.textContent = "Cannot reach the game. Trying again…";
    await pause();
  }
  status.textContent = "";
  if (answer.status < 400) return answer.reply;
  throw Object.assign(new Error(answer.reply.detail), { status: answer.status });
}

/**
 * Null if the game gave no answer: it is down, the reply was lost, or a proxy spoke for it.
 * @param {string} path
 * @param {RequestInit} request
 */
async function attempt(path, request) {
  try {
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    const response = await fetch(path, { ...request, signal });
    return response.status < 500 ? { status: response.status, reply: await response.json() } : null;
  } catch {
    return null;
  }
}
