// What a table shows, with its board's settings, kept up to date.

import { RankboardError, connect } from "../client.js";
import { paced } from "../shared/paced.js";
import { lastPeriod } from "./closed.js";
import { readerFor } from "./readers.js";

/** @import { Settings, View, ViewQuery } from "../types.js" */
/** @import { Shown, Source } from "./readers.js" */

const RETRY_MILLISECONDS = 3000;
// A view does not say whether the settings changed with it, so a busy board's are read this often.
const SETTINGS_MILLISECONDS = 5000;

/**
 * Calls `onView` after each change, and `onProblem` when it cannot. It tries again if the problem
 * can pass. Returns a function that stops it.
 * @param {Source} source
 * @param {(update: Shown & { view: View, settings: Settings }) => void} onView
 * @param {(problem: RankboardError, period?: string) => void} onProblem
 *   `period` is the one that could not be read, if that is known.
 */
export function follow(source, onView, onProblem) {
  const boards = connect(source.server, { key: source.token });
  const board = boards.get(source.board);
  const reader = readerFor(source, board);
  const findPeriod = lastPeriod(boards, source);
  /** Null while there is no connection. @type {View | null} */
  let latest = null;
  /** Null when they must be read before a view is shown. @type {Settings | null} */
  let settings = null;
  /** @type {{ query: string, stop: () => void } | null} */
  let watching = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let retry;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let recheck;

  const show = paced(async () => {
    const [view, mine] = [latest, watching];
    if (!view) return;
    const isCurrent = () => latest && watching === mine;
    clearTimeout(retry);
    try {
      const rules = settings ?? (await board.settings());
      // A view that came meanwhile may have brought newer settings than these.
      if (latest === view || (latest && onlyScored(view, latest))) settings = rules;
      const period = await findPeriod(view, rules);
      const shown = period && period !== view.period ? null : await reader.read(view, rules);
      if (isCurrent() && !watch(period) && shown) onView({ ...shown, view, settings: rules });
    } catch (error) {
      if (!(error instanceof RankboardError)) throw error;
      if (!isCurrent()) return;
      if (error.passing) retry = setTimeout(show, RETRY_MILLISECONDS);
      fail(error, view.period);
    }
  }, reader.pause);

  /** Connects anew, and says so, if another view is now wanted. @param {string} [period] */
  function watch(period) {
    /** @type {ViewQuery & { unless_private?: boolean }} */
    const query = { ...source.period, ...(period && { period, ago: 0 }), ...reader.query() };
    if (source.public) query.public = true;
    // A token is given so as to see a private board.
    if (source.public && !source.token) query.unless_private = true;
    if (watching?.query === JSON.stringify(query)) return false;
    stop();
    watching = { query: JSON.stringify(query), stop: board.watch(take, { ...query, onError }) };
    return true;
  }

  /** @param {View} view */
  function take(view) {
    if (latest && onlyScored(latest, view)) recheck ??= setTimeout(check, SETTINGS_MILLISECONDS);
    else if (view.version !== latest?.version) settings = null;
    latest = view;
    show();
  }

  async function check() {
    recheck = undefined;
    const fresh = await board.settings().catch(() => null);
    if (JSON.stringify(fresh) === JSON.stringify(settings)) return;
    settings = null;
    show();
  }

  /** @param {RankboardError} error */
  function onError(error) {
    latest = null;
    fail(error);
  }

  /** @param {RankboardError} error @param {string} [period] */
  function fail(error, period) {
    if (!error.passing) stop();
    // The board may yet be created, or made public. A token that was refused stays so.
    if ([403, 404].includes(error.status) || (error.status === 401 && !source.token)) {
      reader.forget?.();
      retry = setTimeout(watch, RETRY_MILLISECONDS * (1 - Math.random() / 3));
    }
    onProblem(error, period);
  }

  function stop() {
    watching?.stop();
    clearTimeout(retry);
    clearTimeout(recheck);
    latest = watching = null;
    recheck = undefined;
  }

  watch();
  return stop;
}

/** Whether scores or joins can explain the step between views. @param {View} a @param {View} b */
function onlyScored(a, b) {
  const counted = b.attempts === null || a.attempts !== b.attempts || a.members !== b.members;
  return counted && a.status === b.status;
}
