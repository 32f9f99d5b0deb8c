// How many attempts a player has left, and granting more.

import { h } from "../../shared/dom.js";
import { showCount } from "../../shared/format.js";
import { chosenPeriod } from "../board/periods.js";
import { stageField, stageOf } from "../board/stages.js";
import { ask, idempotencyHeader } from "../core/actions.js";
import { place } from "../core/place.js";
import { keyed, panel } from "../core/regions.js";
import { write } from "../core/scope.js";
import { button, card, field, input, nameOf, plural } from "../core/ui.js";
import { findPlayer, isBanned } from "./finding.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { Member } from "./finding.js" */
/** @typedef {{ attempts_left: number | null }} Allowance */

/** @param {Scope} parent @param {LiveBoard} board @param {string} player */
export function allowance(parent, board, player) {
  const { settings, viewer } = board;
  const { max_attempts: limit, stages } = settings;
  if (!limit || !viewer.hasKey) return null;

  /** @param {Scope} scope */
  async function load(scope) {
    const { stage } = place();
    /** @type {Promise<Allowance> | null} */
    const read =
      stages && !stage ? null : scope.read(board.path("players", player, "attempts-left"), { stage });
    const [member, found] = await Promise.all([findPlayer(scope, board, player), read]);
    // Attempts count in the current period of the first kind.
    const { label } = chosenPeriod(board, settings.periods[0]);
    const where = [label, stage && `stage ${stage}`].filter(Boolean).join(", ");
    return { member, left: found?.attempts_left, where, isOpen: board.view.status !== "closed" };
  }

  /** @param {Awaited<ReturnType<typeof load>>} data */
  function draw({ member, left, where, isOpen }) {
    if (!member) return h("p", { class: "hint" }, "They are not a member.");
    const usual = `The limit is ${showCount(limit ?? 0)}${stages ? " at each stage" : ""}.`;
    const text =
      left == null
        ? `Pick a stage above to see how many. ${usual}`
        : [`${where}: `, h("strong", { id: "left" }, showCount(left)), ` left. ${usual}`];
    const canGrant = viewer.writes && isOpen && !isBanned(member);
    const grant = canGrant && button("Grant attempts", () => askToGrant(parent, board, member));
    return h("footer", {}, h("p", {}, text), grant);
  }

  const content = keyed(
    parent,
    () => place().stage,
    (scope) => panel(scope, () => load(scope), draw),
  );
  return card("Attempts left", content);
}

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
function askToGrant(scope, board, member) {
  const headers = idempotencyHeader();
  const resets = board.settings.periods[0] !== "all-time";
  ask(scope, () => ({
    title: `Grant attempts to ${nameOf(member)}`,
    text: `They ${resets ? "lapse at the next reset, and " : ""}cannot be taken back.`,
    fields: [
      stageField(board.settings, "Choose one", true),
      field("How many", input("n", { type: "number", min: 1, value: 1, required: true })),
    ],
    verb: "Grant",
    async run(given) {
      const body = { n: Number(given.n), stage: stageOf(given) };
      /** @type {Allowance} */
      const done = await write("POST", board.path("players", member.player, "grant"), {
        body,
        headers,
      });
      const where = body.stage ? ` in ${body.stage}` : "";
      return `${nameOf(member)} has ${plural(done.attempts_left ?? 0, "attempt")} left${where}`;
    },
  }));
}
