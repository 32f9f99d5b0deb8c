// Who is banned: from this board, and from all of them.

import { h } from "../../shared/dom.js";
import { action } from "../core/actions.js";
import { keyed, listing } from "../core/regions.js";
import { write } from "../core/scope.js";
import { announce } from "../core/topics.js";
import { button, card, cell, input, message, nameOf, playerLink } from "../core/ui.js";
import { askToBan, banPath } from "./moderation.js";
import { nameFinder } from "./names.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */

const [PAGE, SEARCHED_PAGE] = [50, 1000];

/** @param {Scope} scope @param {LiveBoard} board */
export function bansScreen(scope, board) {
  const filter = input("text", {
    type: "search",
    placeholder: "Search by name or id",
    "aria-label": "Search the bans",
  });
  const text = () => filter.value.trim();
  const namesOf = nameFinder(scope, board);
  let added = 0;
  const listAgain = () => ((added += 1), announce("state"));
  filter.addEventListener("input", () => announce("state"));
  return [
    h(
      "div",
      { class: "filters" },
      filter,
      button("Ban a player", () => askToBan(scope, board, null, listAgain), { class: "danger" }),
    ),
    keyed(
      scope,
      () => [text(), added],
      (own) => [
        card("Banned from this board", bans(own, board, text(), null)),
        card("Banned from every board", bans(own, board, text(), namesOf)),
      ],
    ),
  ];
}

/**
 * @param {Scope} scope @param {LiveBoard} board @param {string} text
 * @param {ReturnType<typeof nameFinder> | null} namesOf For the store's own list, which has no
 *   names.
 */
function bans(scope, board, text, namesOf) {
  const isEverywhere = Boolean(namesOf);

  /**
   * No route searches the list, so this reads on until a page has a match.
   * @param {string | null} cursor
   */
  async function load(cursor) {
    for (;;) {
      /** @type {{ players: string[], names?: Record<string, string>, next: string | null }} */
      const {
        players,
        names = {},
        next,
      } = await scope.read(isEverywhere ? "bans" : board.path("bans"), {
        cursor,
        size: text ? SEARCHED_PAGE : PAGE,
      });
      const known = namesOf
        ? await namesOf(players.length > PAGE ? [] : players)
        : new Map(Object.entries(names));
      const all = players.map((player) => ({ player, name: known.get(player) }));
      const items = all.filter((it) =>
        `${it.player}\n${it.name ?? ""}`.toLowerCase().includes(text.toLowerCase()),
      );
      if (items.length || !next) return { items, next };
      cursor = next;
    }
  }

  return listing(scope, {
    load,
    id: ({ player }) => player,
    head: ["Player", ["Action", "unseen"]],
    row: (who) =>
      h(
        "tr",
        {},
        cell(playerLink(who), "wide"),
        cell(
          action(
            "Lift ban",
            async () => {
              await write("DELETE", banPath(board, who.player, isEverywhere));
              return `Lifted the ban on ${nameOf(who)}`;
            },
            { done: "Lifted" },
          ),
          "end",
        ),
      ),
    empty: message(text ? `No ban matches “${text}”` : "Nobody is banned"),
    live: true,
  });
}
