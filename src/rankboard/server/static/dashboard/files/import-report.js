// What the importer says: a question, a preview, or what it has done.

import { h } from "../../shared/dom.js";
import { showCount } from "../../shared/format.js";
import { scoreCell, scoreHeading } from "../board/scores.js";
import { linkTo } from "../core/place.js";
import { button, card, cell, playerName, plural, points, stats, table } from "../core/ui.js";
import { capitalized, explain, reword } from "../core/wording.js";
import { audience, permanent } from "../settings/readback.js";
import { OPTIONS_TITLE } from "./import-options.js";

/** @import { RankboardError } from "../../client.js" */
/** @import { Imported, Question } from "../../types.js" */
/** @import { Content } from "../core/ui.js" */
/** @import { Options } from "./upload.js" */

const ADDS = "Each row counts as a score sent to it.";
const UNDER_OPTIONS = `under “${OPTIONS_TITLE}”`;
const AGAIN = `To count them twice, tick --again ${UNDER_OPTIONS}.`;

/** @param {string} title @param {Content} content */
const part = (title, content) => h("div", { class: "part" }, h("h3", {}, title), content);

/**
 * @param {RankboardError} error @param {Element} form
 * @param {(options: Options) => void} onChoice @param {(option: string) => void} onOther
 */
export function questionCard(error, form, onChoice, onOther) {
  const { text, choices, other } = /** @type {Question} */ (error.question);
  // The choices take the place of advice on which option to give.
  const [advice] = error.message.match(/[;.] (?:(?![;.] )[^'"])*--[a-z][^'"]*$/) ?? [""];
  const message = error.message.slice(0, error.message.length - advice.length);
  const answers = [
    ...choices.map(({ label, options }) => button(h("bdi", {}, label), () => onChoice(options))),
    other && button("Type an answer", () => onOther(other), { class: "quiet" }),
  ];
  return card(
    "A question about the file",
    part(text, [
      h("p", { class: "muted" }, explain({ ...error, message }, form)),
      h("div", { class: "actions choices" }, answers),
    ]),
  );
}

/**
 * @param {Imported} report @param {Element} form @param {boolean} isNew @param {Content} proceed
 */
export function previewCard(report, form, isNew, proceed) {
  const { board, settings, understood, columns, top } = report;
  const unused = columns.filter((it) => !it.roles.length).map((it) => it.header || it.number);
  const rows = top.map((entry) =>
    h(
      "tr",
      {},
      cell(showCount(entry.rank), "rank"),
      cell(h("span", { class: "who" }, playerName(entry)), "wide"),
      scoreCell(settings, entry.score),
    ),
  );
  const target = isNew
    ? part(`It creates the board ${board}`, points([...permanent(settings), audience(settings)]))
    : part(`It adds to the board ${board}`, points([ADDS, audience(settings)]));
  return card(
    "Preview",
    [
      figures(report),
      doubts(report, form),
      part(
        "What was understood",
        points([
          ...understood.map((it) => capitalized(reword(it, form))),
          unused.length > 0 &&
            `Not used: ${unused.join(", ")}. To use one, name it ${UNDER_OPTIONS}`,
        ]),
      ),
      target,
      report.rows
        ? [
            part("The best of the file", null),
            table([["Rank", "rank"], "Player", scoreHeading(settings)], rows),
            h("footer", {}, h("span"), proceed),
          ]
        : part("There are no rows to import", null),
    ],
    h("p", { class: "muted" }, "Nothing has been written yet."),
  );
}

/** @param {Imported} report @param {Element} form */
export function outcomeCard(report, form) {
  const { board, outcome, rows } = report;
  const isRepeat = outcome === "repeated";
  const text = isRepeat
    ? `${board} had these rows already. ${reword(AGAIN, form)}`
    : `${plural(rows, "row")} went to ${outcome === "created" ? "the new board " : ""}${board}.`;
  const open = h("a", { class: "button primary", href: linkTo({ board }) }, "Open the board");
  return card(isRepeat ? "Nothing was imported" : "Imported", [
    !isRepeat && [figures(report), doubts(report, form)],
    h("footer", {}, h("p", {}, text), open),
  ]);
}

/** @param {Imported} report */
function figures({ rows, players, filtered, skipped }) {
  return stats([
    ["Rows", showCount(rows)],
    ["Players", showCount(players)],
    ["Left out by a filter", showCount(filtered)],
    ["Bad rows skipped", showCount(skipped)],
  ]);
}

/** @param {Imported} report @param {Element} form */
function doubts({ warnings, bad_rows: badRows, skipped }, form) {
  const said = [...warnings, ...badRows].map((text) => capitalized(reword(text, form)));
  if (skipped > badRows.length) said.push(`And ${plural(skipped - badRows.length, "more bad row")}`);
  return said.length > 0 && part("Check these", h("div", { class: "warning" }, points(said)));
}
