// The inputs for how a file is read. An answer to one of the importer's questions is written into
// them, so that it can be seen and taken back.

import { h, setText } from "../../shared/dom.js";
import { field, input, select, tick } from "../core/ui.js";

/** @import { FileColumn } from "../../types.js" */
/** @import { Options } from "./upload.js" */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

const COLUMNS = "file-columns";
const AUTOMATIC = "Automatic";
export const OPTIONS_TITLE = "How to read the file";

/** @param {string} name @param {string} placeholder */
const column = (name, placeholder) => input(name, { list: COLUMNS, placeholder });
/** @param {string} name @param {string} placeholder */
const lines = (name, placeholder) => h("textarea", { name, rows: 2, placeholder });
/** @param {string} name */
const word = (name) => input(name, { placeholder: AUTOMATIC });
/** A menu that may be left to the importer. @param {string} name @param {object} labels */
export const choice = (name, labels) => select(name, Object.entries({ "": AUTOMATIC, ...labels }));

function fields() {
  const orders = { dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" };
  const roundings = { "": "Refuse it", nearest: "Round it", down: "Round down", up: "Round up" };
  return [
    field("Player column", column("player", AUTOMATIC), "A header, or a number from 1."),
    field("Rank column", column("ranks", AUTOMATIC), "To ignore the file's ranks, type none."),
    field("Date column", column("at", "None")),
    field("Stage column", column("stage", "None")),
    field("Score columns", lines("score", AUTOMATIC), "One to a line. In time:asc, the lowest wins."),
    field("Name columns", lines("name", "None"), "One to a line. They are joined."),
    field("Only rows where", lines("where", "All"), "One to a line, such as status!=DNF."),
    field("Segment columns", lines("segment", "None"), "One to a line, such as country=Nation."),
    field("Metadata columns", lines("metadata", "None"), "One to a line."),
    field("Decimal mark", choice("decimal_mark", { ".": "Point", ",": "Comma" })),
    field("Date order", choice("date_order", orders)),
    field("A score with too many decimals", choice("rounding", roundings)),
    field("Header line", word("header"), "0 if there is none."),
    field("Separator", word("delimiter")),
    field("Encoding", word("encoding")),
    field("Sheet", word("sheet"), "In a spreadsheet."),
    field("Path to the records", word("records"), "In JSON, such as data.runs."),
    tick("skip_bad_rows", "Skip bad rows"),
    tick("again", "Add rows that were imported before", false, "Where scores add up."),
    tick("abandon", "Give up an unfinished import"),
  ];
}

/** @param {Control} control @returns {control is HTMLInputElement} */
const isTick = (control) => control.type === "checkbox";

/** @param {Control} control */
function valueOf(control) {
  if (isTick(control)) return control.checked || null;
  // Nothing is trimmed, since a space or a tab can be the separator.
  if (control.type !== "textarea") return control.value || null;
  const given = control.value.split("\n").filter((it) => it.trim());
  return given.length ? given : null;
}

export function importOptions() {
  const [count, columns] = [h("span"), h("datalist", { id: COLUMNS })];
  /** @type {HTMLDetailsElement} */
  const node = h(
    "details",
    { class: "card", oninput: recount },
    h("summary", {}, h("h2", {}, OPTIONS_TITLE), count),
    h("div", { class: "fields" }, fields()),
    columns,
  );
  const controls = /** @type {Control[]} */ ([...node.querySelectorAll("[name]")]);

  /** @returns {Options} */
  const read = () => Object.fromEntries(controls.map((it) => [it.name, valueOf(it)]));

  function recount() {
    const given = Object.values(read()).filter(Boolean).length;
    setText(count, given ? ` · ${given} set` : "");
  }

  /** @param {Options} options */
  function set(options) {
    for (const control of controls.filter((it) => it.name in options)) {
      const value = options[control.name];
      if (isTick(control)) control.checked = Boolean(value);
      else control.value = [value ?? []].flat().join("\n");
    }
    recount();
  }

  return {
    node,
    read,
    set,
    clear: () => set(Object.fromEntries(controls.map((it) => [it.name, null]))),
    /** Unfolds the inputs, and puts the cursor in one. @param {string} name */
    focus(name) {
      node.open = true;
      controls.find((it) => it.name === name)?.focus();
    },
    /** @param {FileColumn[]} found */
    suggest(found) {
      const offers = found.map((it) => h("option", { value: it.header || it.number }));
      columns.replaceChildren(...offers);
    },
  };
}
