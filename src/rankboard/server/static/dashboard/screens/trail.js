// The audit trail: who did what, on a board, to a player, or across the store.

import { h } from "../../shared/dom.js";
import { chosenPeriod } from "../board/periods.js";
import { showScore } from "../board/scores.js";
import { pagedPanel } from "../core/regions.js";
import { nullIf } from "../core/scope.js";
import { card, cell, message, moment, playerLink, showMoment, table, tag } from "../core/ui.js";
import { capitalized } from "../core/wording.js";
import { MEMBER_MILLISECONDS, memberFinder } from "../players/finding.js";
import { settingLabel } from "../settings/editor.js";

/** @import { Score } from "../../types.js" */
/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/**
 * @typedef {{ at: string, by: string, verb: string, player?: string, reason?: string,
 *   before?: Record<string, unknown>, after?: Record<string, unknown>, attempt?: string,
 *   period?: string, stage?: string, board?: string }} Action
 */

const PAGE = 50;
/** Nothing tells of a change to the store as a whole, so it is looked for this often. */
export const STORE_MILLISECONDS = 3000;

/** @type {Record<string, [label: string, tone?: "good" | "bad"]>} */
const VERBS = {
  edit: ["Edited"],
  rename: ["Renamed"],
  remove: ["Removed", "bad"],
  void: ["Voided", "bad"],
  accept: ["Accepted", "good"],
  ban: ["Banned", "bad"],
  unban: ["Lifted a ban", "good"],
  grant: ["Granted attempts"],
  merge: ["Merged"],
  import: ["Imported"],
  update: ["Changed settings"],
  close: ["Closed"],
  delete: ["Deleted a board", "bad"],
  erase: ["Erased a player", "bad"],
};

/**
 * A page of a board's trail, or with no board, of the store's. It fails where none is kept.
 * @param {Scope} scope @param {LiveBoard | null} board @param {object} query
 */
async function readTrail(scope, board, query) {
  /** @type {{ actions: Action[], next: string | null }} */
  const page = await scope.read(board?.path("actions") ?? "actions", { size: PAGE, ...query });
  return { items: page.actions, next: page.next };
}

/**
 * For a screen that can do without the trail. Where none is kept, it is empty.
 * @type {typeof readTrail}
 */
export const readActions = async (scope, board, query) =>
  (await readTrail(scope, board, query).catch(nullIf("unsupported"))) ?? { items: [], next: null };

/** @param {Scope} scope @param {LiveBoard} board */
export function trailScreen(scope, board) {
  const membersOf = memberFinder(scope, board);

  /** @param {string | null} cursor */
  async function load(cursor) {
    const { items, next } = await readTrail(scope, board, { cursor });
    const members = await membersOf(items.flatMap((it) => it.player ?? []));
    const nameOf = (/** @type {Action} */ { player }) => members.get(player ?? "")?.name;
    return { items: items.map((it) => ({ ...it, name: nameOf(it) })), next };
  }

  const none = message("Nothing is recorded", "Verdicts, corrections, bans and settings go here.");
  return card(
    "Audit trail",
    pagedPanel(scope, load, (all) => (all.length ? list(board, all, true) : none), {
      every: MEMBER_MILLISECONDS,
    }),
    h("p", { class: "muted" }, "The last year, newest first."),
  );
}

/** @param {Scope} scope */
export function storeTrailPage(scope) {
  const text = "Bans, renames and merges across boards go here, with erasures and deleted boards.";
  const content = pagedPanel(
    scope,
    (cursor) => readTrail(scope, null, { cursor }),
    (all) => (all.length ? list(null, all, true) : message("Nothing is recorded", text)),
    { every: STORE_MILLISECONDS },
  );
  const note = "The last year, newest first. Each board also has a trail of its own.";
  return card("Across boards", content, h("p", { class: "muted" }, note));
}

/**
 * The cards for a player's page.
 * @param {Scope} scope @param {LiveBoard} board @param {string} player
 */
export function playerTrail(scope, board, player) {
  /** @param {LiveBoard | null} source */
  const of = (source) =>
    pagedPanel(
      scope,
      (cursor) => readActions(scope, source, { player, cursor }),
      (all) =>
        all.length ? list(source, all, false) : h("p", { class: "hint" }, "Nothing is recorded."),
      { every: source ? undefined : STORE_MILLISECONDS },
    );
  return [
    board.viewer.moderates && card("Audit trail", of(board)),
    board.viewer.moderatesStore && card("Audit trail across boards", of(null)),
  ];
}

/**
 * @param {LiveBoard | null} board @param {(Action & { name?: string | null })[]} actions
 * @param {boolean} showsPlayers
 */
function list(board, actions, showsPlayers) {
  const rows = actions.map((action) => {
    const { at, by, verb, player, name } = action;
    const [label, tone] = VERBS[verb] ?? [verb];
    // A player's page belongs to a board, so the store's trail has none to link to.
    const who = player && (board ? playerLink({ player, name }) : h("bdi", {}, player));
    return h(
      "tr",
      {},
      cell(moment(at), "muted made"),
      cell(by, "strong"),
      cell(tag(label, tone ?? "plain")),
      showsPlayers && cell(who, "subject"),
      cell(details(board, action), "notes wide"),
    );
  });
  return table(["When", "By", "Action", ...(showsPlayers ? ["Player"] : []), "Details"], rows);
}

/** @param {LiveBoard | null} board @param {Action} action */
function details(board, { verb, before = {}, after = {}, reason, period, stage, board: deleted }) {
  const changes = Object.keys({ ...before, ...after }).map((name) => {
    const sides = [before, after].filter((it) => name in it);
    const [first, second] = sides.map((it) => showValue(board, name, it[name]));
    const label = verb === "update" || verb === "close" ? settingLabel(name) : null;
    const own = verb === "merge" ? "From" : capitalized(name.replaceAll("_", " "));
    const change = second !== undefined && second !== first && [" → ", h("bdi", {}, second)];
    return h("div", {}, `${label ?? own}: `, h("bdi", {}, first), change);
  });
  const where = [period && board && chosenPeriod(board, period).label, stage && `stage ${stage}`];
  return [
    deleted && h("div", {}, deleted),
    ...changes,
    reason && h("div", {}, "Reason: ", h("bdi", {}, reason)),
    where.some(Boolean) && h("small", {}, where.filter(Boolean).join(", ")),
  ];
}

/** @param {LiveBoard | null} board @param {string} name @param {unknown} value @returns {string} */
function showValue(board, name, value) {
  if (value == null) return "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (name === "score" && board) return showScore(board.settings, /** @type {Score} */ (value));
  if (name === "metadata") return JSON.stringify(value);
  if (typeof value !== "object") return name.endsWith("_at") ? showMoment(`${value}`) : `${value}`;
  const show = (/** @type {unknown} */ part) => showValue(board, "", part);
  if (Array.isArray(value)) {
    const items = value.map((it) => (it.name ? `${it.name} (${show({ ...it, name: null })})` : it));
    return items.join(", ") || "none";
  }
  const given = Object.entries(value).filter(([, it]) => it != null);
  return given.map(([key, it]) => `${key.replaceAll("_", " ")} ${show(it)}`).join(", ") || "none";
}
