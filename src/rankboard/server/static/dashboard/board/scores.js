// Showing and entering a score, which may have several columns.

import { h } from "../../shared/dom.js";
import { columnsOf, showNumber } from "../../shared/format.js";
import { mistake } from "../core/actions.js";
import { cell, field, input, playerLink, table } from "../core/ui.js";

/** @import { Column, Entry, Score, Settings } from "../../types.js" */
/** @import { Content, Heading } from "../core/ui.js" */

/** @type {(settings: Settings) => Column[]} */
const columns = columnsOf;

/** @param {Settings} settings @param {Score} score */
const shownColumns = (settings, score) =>
  [score].flat().map((it, index) => showNumber(it, columns(settings)[index].format));

/** @param {Settings} settings @param {Score} score */
export const showScore = (settings, score) => shownColumns(settings, score).join(" · ");

/**
 * For a row. Each column is apart, so that it can give way to the name where room is short.
 * @param {Settings} settings @param {Score} score
 */
export const scoreParts = (settings, score) =>
  shownColumns(settings, score).map((it) => h("span", { class: "column" }, it));

/** @param {Settings} settings @returns {Heading} */
export const scoreHeading = (settings) => [
  columns(settings)
    .map((it) => it.name)
    .join(" · "),
  "number",
];

/** @param {Settings} settings @param {Score} score */
export const scoreCell = (settings, score) => cell(scoreParts(settings, score), "number strong");

/** An input for each column. @param {Settings} settings @param {Score} [score] */
export function scoreFields(settings, score, required = true) {
  return h(
    "div",
    { class: "fields" },
    columns(settings).map(({ name, format }, index) => {
      const held = score && [score].flat()[index];
      const isTime = format === "time";
      const value = held && isTime ? showNumber(held, format) : held;
      return field(
        name,
        input(scoreName(index), { value, required }),
        isTime && "Seconds, or such as 1:02.5",
      );
    }),
  );
}

/** @param {Settings} settings @param {Record<string, string>} given @returns {Score} */
export function scoreOf(settings, given) {
  const parts = columns(settings).map((_, index) => given[scoreName(index)].trim());
  return settings.columns.length ? parts : parts[0];
}

/** @param {number} index */
const scoreName = (index) => (index ? `score${index}` : "score");

/** An input for each segment. @param {Settings} settings @param {Record<string, string>} [held] */
export function segmentFields({ segments }, held = {}) {
  const fields = segments.map((name) =>
    field(name, input(`segments.${name}`, { value: held[name] })),
  );
  return fields.length > 0 && h("div", { class: "fields" }, fields);
}

/**
 * Those that differ from `held`, where an empty one is null.
 * @param {Settings} settings @param {Record<string, string>} given
 * @param {Record<string, string>} [held]
 */
export function segmentsOf({ segments }, given, held = {}) {
  const changed = segments.filter((name) => given[`segments.${name}`] !== (held[name] ?? ""));
  if (!changed.length) return undefined;
  return Object.fromEntries(
    changed.map((name) => [name, given[`segments.${name}`].trim() || null]),
  );
}

/** @param {string} text @returns {object | null} */
export function metadataOf(text) {
  /** @param {string} _ @param {unknown} value */
  function exact(_, value) {
    if (!Number.isInteger(value) || Number.isSafeInteger(value)) return value;
    throw mistake("a browser rounds numbers past 2^53, so write that one as a string", "metadata");
  }
  try {
    return JSON.parse(text.trim() || "null", exact);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw mistake('metadata must be JSON, such as {"level": 3}', "metadata");
  }
}

/**
 * A few entries, with `marked` picked out.
 * @template {Entry} E @param {Settings} settings @param {E[]} entries
 * @param {{ marked?: string | null, href?: (player: string) => string, extra?: [Heading, (entry: E)
 *   => Content] }} [options]
 */
export function entryTable(settings, entries, { marked, href, extra } = {}) {
  const rows = entries.map((entry) =>
    h(
      "tr",
      { "aria-current": entry.player === marked && "true" },
      cell(entry.rank.toLocaleString(), "rank"),
      cell(playerLink(entry, href?.(entry.player)), "wide"),
      extra && cell(extra[1](entry)),
      scoreCell(settings, entry.score),
    ),
  );
  return table(
    [["Rank", "rank"], "Player", ...(extra ? [extra[0]] : []), scoreHeading(settings)],
    rows,
  );
}
