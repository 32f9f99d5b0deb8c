// What a board knows of its members, for lists that have only ids.

import { nullIf } from "../core/scope.js";

/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/**
 * @typedef {{ player: string, name: string | null, locked: boolean, segments: Record<string,
 *   string>,
 *   banned: boolean, banned_everywhere: boolean }} Member
 */

/**
 * @param {Scope} scope @param {LiveBoard} board @param {string} player
 * @returns {Promise<Member | null>}
 */
export function readMember(scope, board, player) {
  /** @type {Promise<Member>} */
  const reply = scope.read(board.path("members", player));
  return reply.catch(nullIf("player_not_found", "unsupported"));
}

/**
 * Gives a function that finds players' names. Each costs a request, so it asks only once for each.
 * @param {Scope} scope @param {LiveBoard} board
 */
export function nameFinder(scope, board) {
  /** @type {Map<string, string | null | undefined>} */
  const names = new Map();
  return async (/** @type {string[]} */ players) => {
    const unknown = [...new Set(players)].filter((player) => !names.has(player));
    await Promise.all(
      unknown.map(async (player) =>
        names.set(player, (await readMember(scope, board, player))?.name),
      ),
    );
    return names;
  };
}
