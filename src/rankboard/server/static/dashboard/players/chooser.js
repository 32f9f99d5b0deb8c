// An input for a player in a dialog. People know names and the server takes ids, so it offers the
// matches, and acts on an id that nobody has only when told to.

import { h } from "../../shared/dom.js";
import { clearFailure, mistake } from "../core/actions.js";
import { keyed, panel } from "../core/regions.js";
import { announce } from "../core/topics.js";
import { button, field, input, playerName } from "../core/ui.js";
import { TYPING_MILLISECONDS } from "../ranking/search.js";
import { findPlayer, nobodyHas, searchNearby } from "./finding.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { Named } from "../core/ui.js" */

/**
 * @param {Scope} scope @param {LiveBoard} board @param {string} label
 * @param {string} anyway The label of the tick that lets an unknown id through.
 */
export function playerChooser(scope, board, label, anyway) {
  const box = input("player", { required: true, placeholder: "An id, or a name to look for" });
  const text = () => box.value.trim();
  const consent = input("anyway", { type: "checkbox" });
  const override = field(anyway, consent);
  override.hidden = true;

  function onTyped() {
    [override.hidden, consent.checked] = [true, false];
    announce("state");
  }

  /** @param {string} player */
  function pick(player) {
    box.value = player;
    box.focus();
    clearFailure(box.form);
    onTyped();
  }

  /** @param {Scope} own @param {string} wanted */
  function offers(own, wanted) {
    async function load() {
      await own.during(new Promise((resume) => setTimeout(resume, TYPING_MILLISECONDS)));
      const [exact, similar] = await Promise.all([
        findPlayer(own, board, wanted),
        searchNearby(own, board, wanted),
      ]);
      const all = [...(exact ? [exact] : []), ...similar.filter((it) => it.player !== wanted)];
      return all.map(({ player, name }) => ({ player, name }));
    }
    const offer = (/** @type {Named} */ who) =>
      button(playerName(who), () => pick(who.player), {
        class: "who quiet",
        "aria-pressed": String(who.player === wanted),
      });
    const none = h("p", { class: "hint" }, "No player was found.");
    return panel(own, load, (found) => (found.length ? found.map(offer) : none), { live: false });
  }

  /** @returns {Promise<Named>} */
  async function chosen() {
    const player = text();
    const found = await findPlayer(scope, board, player);
    if (found || consent.checked) return found ?? { player };
    override.hidden = false;
    throw mistake(`${nobodyHas(board, player)}. If that is a name, pick the player`, "player");
  }

  box.addEventListener("input", onTyped);
  const prompt = h("p", { class: "hint" }, "Matching players appear here.");
  const list = keyed(scope, text, (own) => (text() ? offers(own, text()) : prompt));
  const matches = h("div", { class: "offers", role: "group", "aria-label": "Matches" }, list);
  return { fields: [field(label, box), matches, override], chosen };
}
