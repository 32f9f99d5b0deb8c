// Periods go on after a board has closed, and stay empty. Its table stays with the last that ran.

/** @import { Boards, Settings, View } from "../types.js" */
/** @import { Source } from "./readers.js" */
/** @typedef {{ id: string, kind: string, starts_at?: string, ends_at?: string }} Listed */

/**
 * Gives a function that finds that period's id, if the board has closed and none was chosen.
 * @param {Boards} boards @param {Source} source
 */
export function lastPeriod(boards, { board, period: { period: asked, ago } }) {
  /** @type {{ key: string, id?: string } | undefined} */
  let found;

  /** @param {View} view @param {Settings} settings */
  return async (view, { closes_at: closes }) => {
    const isChosen = Number(ago) || [asked, "all-time"].includes(view.period);
    if (isChosen || view.status !== "closed" || !closes) return undefined;
    if (found?.key !== closes) {
      /** @type {{ periods: Listed[] }} */
      const { periods } = await boards.request("GET", ["leaderboards", board, "periods"]);
      const kind = periods.find(({ id }) => id === view.period)?.kind;
      /** @param {string} [at] */
      const isBefore = (at) => Date.parse(at ?? "") < Date.parse(closes);
      const begun = periods.filter((it) => it.kind === kind && isBefore(it.starts_at)).reverse();
      // Oldest first: of the rolling windows that hold the close, the first was current then.
      found = { key: closes, id: (begun.find((it) => !isBefore(it.ends_at)) ?? begun.at(-1))?.id };
    }
    return found.id;
  };
}
