// One page of a ranking, kept up to date over a connection that mends itself.

import { Problem, boardPath, openSocket, read } from "../shared/api.js";
import { parse } from "../shared/exact.js";
import { paced } from "../shared/paced.js";

const RETRY_MILLISECONDS = { first: 500, longest: 15_000 };
// A connection can die without closing, as when a laptop sleeps. A silent one is asked for a view,
// and given up if it stays silent for as long again.
const SILENCE_MILLISECONDS = 20_000;

/**
 * Calls `onView({view, settings, entries})` after each change, and `onProblem(problem)` when the
 * connection is lost. It tries again if the problem is passing. Returns a function that stops it.
 */
export function follow({ board, token, page, top, ranking, viewer }, onView, onProblem) {
  const firstPage = page == null || page === "1";
  let socket, timer;
  let delay = RETRY_MILLISECONDS.first;

  function connect() {
    const query = { top: firstPage ? top : 0, ...ranking, ...viewer };
    const mine = (socket = openSocket(boardPath(board, "live"), { query, token }));
    const current = () => socket === mine;
    let settings;

    const show = paced(async (view) => {
      if (!current()) return;
      try {
        settings ??= await read(boardPath(board, "settings"), { token });
        const entries = firstPage || view.hidden ? view.top : await readPage();
        if (!current()) return;
        delay = RETRY_MILLISECONDS.first;
        onView({ view, settings, entries });
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        if (current()) fail(error);
      }
    }, firstPage ? 0 : 250);

    mine.onmessage = ({ data }) => {
      const message = parse(data);
      if (message.type === "error") return fail(new Problem(message));
      awaitSilence(() => {
        mine.send('{"type": "refresh"}');
        awaitSilence(fail);
      });
      if (message.type === "view") show(message);
    };
    mine.onclose = () => fail();
    awaitSilence(fail);
  }

  async function readPage() {
    const query = { page, size: top, ...ranking };
    return (await read(boardPath(board), { query, token })).entries;
  }

  function awaitSilence(then) {
    clearTimeout(timer);
    timer = setTimeout(then, SILENCE_MILLISECONDS);
  }

  function fail(problem = new Problem()) {
    stop();
    if (problem.passing) {
      // At a random moment, so that a restarted server's viewers do not all return at once.
      timer = setTimeout(connect, delay * (0.5 + Math.random() / 2));
      delay = Math.min(delay * 2, RETRY_MILLISECONDS.longest);
    }
    onProblem(problem);
  }

  function stop() {
    clearTimeout(timer);
    const old = socket;
    socket = null;
    if (!old) return;
    old.onmessage = old.onclose = null;
    // Browsers log an error for a socket that is closed during its handshake.
    if (old.readyState === WebSocket.CONNECTING) old.onopen = () => old.close();
    else old.close();
  }

  connect();
  return stop;
}
