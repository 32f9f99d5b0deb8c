// The input for the name of a board that may be new.

import { mistake } from "../core/actions.js";
import { field, input } from "../core/ui.js";

/** @import { Viewer } from "../core/viewer.js" */

const RULE = "Letters, digits and _ . : - only.";

/**
 * @param {string} label @param {Viewer} viewer @param {string} hint @param {string | null} [value]
 */
export function boardNameField(label, { prefix }, hint, value) {
  const box = input("board", {
    required: true,
    pattern: "\\s*[A-Za-z0-9][\\w.:\\-]{0,127}\\s*",
    title: RULE,
    placeholder: `${prefix ?? ""}season-1`,
    value,
  });
  return field(label, box, `${RULE} ${hint}${prefix ? ` It must start with ${prefix}` : ""}`);
}

/** @param {Viewer} viewer @param {string} board */
export function requireReach({ prefix }, board) {
  if (prefix && !board.startsWith(prefix))
    throw mistake(`your key reaches only boards whose names start with “${prefix}”`, "board");
}
