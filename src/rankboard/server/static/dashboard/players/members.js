// A board's members, those without a score included, and letting one in.

import { h } from "../../shared/dom.js";
import { showCount } from "../../shared/format.js";
import { segmentFields, segmentsOf } from "../board/scores.js";
import { ask } from "../core/actions.js";
import { linkWithin } from "../core/place.js";
import { keyed, pagedPanel } from "../core/regions.js";
import { write } from "../core/scope.js";
import {
  button,
  card,
  cell,
  field,
  input,
  message,
  nameOf,
  namedValues,
  playerLink,
  plural,
  select,
  table,
  tag,
} from "../core/ui.js";
import { search } from "../ranking/search.js";
import { banTags } from "./banning.js";
import { readMember } from "./finding.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { Member } from "./finding.js" */

const PAGE = 50;

/** @param {Scope} scope @param {LiveBoard} board */
export function membersScreen(scope, board) {
  const { members_only: membersOnly, max_members: most } = board.settings;

  /** @param {string | null} cursor */
  async function load(cursor) {
    /** @type {{ members: Member[], next: string | null }} */
    const { members, next } = await scope.read(board.path("members"), { size: PAGE, cursor });
    return { items: members, next };
  }

  const rule = membersOnly ? "Only members may score." : "A first score makes a player a member.";
  const room = most ? `, of at most ${showCount(most)}` : "";
  const count = () =>
    `${plural(board.view.members ?? 0, "member")}${room}, besides any who are banned. ${rule}`;
  const controls = keyed(
    scope,
    () => [board.view.status, board.view.hidden],
    (own) => [
      board.viewer.writes &&
        board.view.status !== "closed" &&
        button("Add a member", () => askToJoin(scope, board)),
      !board.view.hidden &&
        search(own, board, (player) => linkWithin({ screen: "player", player })),
    ],
  );
  const list = pagedPanel(scope, load, (members, _, hasMore) =>
    members.length || hasMore
      ? table(["Player", "Segments", ["State", "unseen"]], members.map(row))
      : message("No members yet"),
  );
  return [
    h("div", { class: "filters" }, controls),
    card("Members", list, h("p", { class: "muted" }, keyed(scope, count, count))),
  ];
}

/** @param {Member} member */
function row(member) {
  return h(
    "tr",
    {},
    cell(playerLink(member), "wide"),
    cell(namedValues(Object.entries(member.segments)), "notes muted"),
    cell([member.locked && tag("Name locked"), ...banTags(member)], "end tags"),
  );
}

/** @param {LiveBoard} board @param {boolean} required */
function tierField({ settings: { leagues } }, required) {
  if (!leagues) return null;
  /** @type {[string, string][]} */
  const tiers = leagues.tiers.map((it) => [it, it]);
  tiers.unshift(["", required ? "Choose one" : "As usual"]);
  const hint = "Where they are next seated. A seat that they hold now stays until the reset.";
  return field("Tier", select("tier", tiers, "", { required }), hint);
}

/** @param {Scope} parent @param {LiveBoard} board */
function askToJoin(parent, board) {
  ask(parent, (scope) => ({
    title: "Add a member",
    text: "They are ranked once they have a score.",
    fields: [
      h(
        "div",
        { class: "fields" },
        field("Player id", input("player", { required: true })),
        field("Name", input("name")),
      ),
      segmentFields(board.settings),
      tierField(board, false),
    ],
    verb: "Add",
    async run(given) {
      const [player, tier] = [given.player.trim(), given.tier || undefined];
      const name = given.name.trim() || undefined;
      const held = await readMember(scope, board, player);
      const body = { name, tier, segments: segmentsOf(board.settings, given) };
      await write("PUT", board.path("members", player), { body });
      const seat = tier ? `, and will next be seated in ${tier}` : "";
      return `${player} ${held ? "was a member already" : "has joined"}${seat}`;
    },
  }));
}

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
export function askForTier(scope, board, member) {
  ask(scope, () => ({
    title: `Set the tier of ${nameOf(member)}`,
    fields: tierField(board, true),
    verb: "Save",
    async run({ tier }) {
      await write("PUT", board.path("members", member.player), { body: { tier } });
      return `${nameOf(member)} will next be seated in ${tier}`;
    },
  }));
}
