// One page of a ranking, with its board's settings, kept up to date.

import { RankboardError } from "../client.js";
import { server } from "../shared/api.js";
import { paced } from "../shared/paced.js";

/** @import { Entry, Ranking, Settings, View, ViewQuery } from "../types.js" */

const RETRY_MILLISECONDS = 3000;

/**
 * Calls `onView` after each change, and `onProblem` when the connection is lost. It tries again
 * if the problem is passing. Returns a function that stops it.
 * @param {{ board: string, token: string | null, page: string | null, top: number,
 *   ranking: Ranking, viewer: ViewQuery }} source
 * @param {(update: { view: View, settings: Settings, entries: Entry[] }) => void} onView
 * @param {(problem: RankboardError) => void} onProblem
 */
export function follow({ board: name, token, page, top, ranking, viewer }, onView, onProblem) {
  const board = server(token).get(name);
  const firstPage = page == null || page === "1";
  /** Null while there is no connection. @type {View | null} */
  let latest = null;
  /** Read once for each connection. @type {Settings | null} */
  let settings = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  const show = paced(async () => {
    const view = latest;
    clearTimeout(timer);
    if (!view) return;
    try {
      const rules = (settings ??= await board.settings());
      const entries = firstPage || view.hidden ? view.top : await readPage();
      if (latest) onView({ view, settings: rules, entries });
    } catch (error) {
      if (!(error instanceof RankboardError)) throw error;
      if (!latest) return;
      if (error.passing) timer = setTimeout(show, RETRY_MILLISECONDS);
      else stop();
      onProblem(error);
    }
  }, firstPage ? 0 : 250);

  const unwatch = board.watch(
    (view) => {
      latest = view;
      show();
    },
    {
      top: firstPage ? top : 0,
      ...ranking,
      ...viewer,
      onError(error) {
        latest = settings = null;
        onProblem(error);
      },
    },
  );

  async function readPage() {
    // As text, so that the server's refusal can quote an attribute that is no number.
    const number = /** @type {never} */ (page);
    return (await board.page({ page: number, size: top, ...ranking })).entries;
  }

  function stop() {
    latest = null;
    unwatch();
  }

  return stop;
}
