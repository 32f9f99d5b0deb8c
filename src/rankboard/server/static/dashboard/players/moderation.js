// What a key can do to a player as a whole. Each dialog says whom it acts on, and where.

import { segmentFields, segmentsOf } from "../board/scores.js";
import { action, ask, mistake } from "../core/actions.js";
import { write } from "../core/scope.js";
import { button, field, input, nameOf, plural, select, tick } from "../core/ui.js";
import { everyBoard } from "../core/viewer.js";
import { capitalized } from "../core/wording.js";
import { download } from "../files/download.js";
import { askToBan, liftButton } from "./banning.js";
import { playerChooser } from "./chooser.js";
import { isBanned } from "./finding.js";
import { askForTier } from "./members.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { Member } from "./finding.js" */

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
export function memberActions(scope, board, member) {
  const { edits, writes, moderates, moderatesStore, isAdmin } = board.viewer;
  const { segments, leagues } = board.settings;
  // The server refuses to change a banned player, or a closed board's groups.
  const isActive = !isBanned(member);
  const canMove = isActive && board.view.status !== "closed";
  const canBan = moderatesStore ? !member.banned_everywhere : moderates && isActive;
  const exportData = async () =>
    `Downloaded ${await download(scope, ["players", member.player, "export"])}`;
  return [
    (member.locked ? moderates : edits) &&
      isActive &&
      button("Rename", () => rename(scope, board, member)),
    edits &&
      canMove &&
      segments.length > 0 &&
      button("Change segments", () => regroup(scope, board, member)),
    writes && canMove && leagues && button("Set tier", () => askForTier(scope, board, member)),
    writes && button("Merge", () => merge(scope, board, member)),
    isAdmin && action("Export their data", exportData),
    moderates && member.banned && liftButton("Lift ban", board, member, false),
    moderatesStore &&
      member.banned_everywhere &&
      liftButton("Lift ban everywhere", board, member, true),
    canBan &&
      button(member.banned ? "Ban everywhere" : "Ban", () => askToBan(scope, board, member), {
        class: "danger",
        "data-key": "ban",
      }),
    isAdmin && button("Erase", () => erase(scope, board, member), { class: "danger" }),
  ];
}

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
function rename(scope, board, member) {
  const { moderates } = board.viewer;
  ask(scope, () => ({
    title: `Rename ${nameOf(member)}`,
    fields: [
      field("Name", input("name", { value: member.name }), "With none, their id is shown."),
      moderates &&
        tick(
          "lock",
          "Lock the name",
          member.locked,
          "Otherwise their next score can change it back.",
        ),
      field(
        "On",
        select("reach", [
          ["", "This board"],
          ["all", capitalized(everyBoard(board.viewer))],
        ]),
      ),
    ],
    verb: "Rename",
    async run({ name, lock, reach }) {
      // A tick that was left alone must not undo what another moderator has done meanwhile.
      const setsLock = moderates && (reach || Boolean(lock) !== member.locked);
      const body = { name: name.trim() || null, lock: setsLock ? Boolean(lock) : undefined };
      /** @type {{ boards?: number } | null} */
      const done = await write(
        "PATCH",
        reach ? ["players", member.player] : board.path("players", member.player),
        { body },
      );
      return reach ? `Renamed on ${plural(done?.boards ?? 0, "board")}` : "Renamed";
    },
  }));
}

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
function regroup(scope, board, member) {
  ask(scope, () => ({
    title: `Segments of ${nameOf(member)}`,
    text: "They move in the open periods. Finished ones stay as they are.",
    fields: segmentFields(board.settings, member.segments),
    verb: "Save",
    async run(given) {
      const segments = segmentsOf(board.settings, given, member.segments);
      if (segments)
        await write("PATCH", board.path("players", member.player), { body: { segments } });
      return segments && "Saved";
    },
  }));
}

/** @param {Scope} parent @param {LiveBoard} board @param {Member} member */
function merge(parent, board, member) {
  ask(parent, (scope) => {
    const anyway = "Merge this id all the same, from other boards";
    const chooser = playerChooser(scope, board, "Player to merge in", anyway);
    return {
      title: `Merge another player into ${nameOf(member)}?`,
      text: `On ${everyBoard(board.viewer)}, the other player's scores, attempts and claims move to this one, and so does any ban. This cannot be undone.`,
      fields: chooser.fields,
      verb: "Merge",
      danger: true,
      async run() {
        const old = await chooser.chosen();
        if (old.player === member.player) throw mistake("pick a different player", "player");
        const body = { from: old.player };
        /** @type {{ boards: number }} */
        const { boards } = await write("POST", ["players", member.player, "merge"], { body });
        if (!boards) return `No board had anything of ${nameOf(old)} to merge`;
        return `Merged ${nameOf(old)} into ${nameOf(member)} on ${plural(boards, "board")}`;
      },
    };
  });
}

/** @param {Scope} scope @param {LiveBoard} board @param {Member} member */
function erase(scope, board, member) {
  ask(scope, () => ({
    title: `Erase ${nameOf(member)}?`,
    text: `Their entries, name, attempts and claims are deleted from ${everyBoard(board.viewer)}. Any ban stays. This cannot be undone.`,
    fields: field("Type their id to confirm", input("player", { required: true })),
    verb: "Erase",
    danger: true,
    async run({ player }) {
      if (player.trim() !== member.player.trim())
        throw mistake(`their id is “${member.player}”`, "player");
      /** @type {{ boards: number }} */
      const { boards } = await write("DELETE", ["players", member.player]);
      return `Erased from ${plural(boards, "board")}`;
    },
  }));
}
