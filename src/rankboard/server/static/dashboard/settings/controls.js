// The inputs that settings are entered in. Each is made from a value, and reads one back.

import { h } from "../../shared/dom.js";
import { KINDS, instantInput, instantOf, kindLabel } from "../board/periods.js";
import { fill } from "../core/regions.js";
import { button, field, input, select, tick } from "../core/ui.js";
import { propertyOf, usualForm } from "./declared.js";

/** @import { Content } from "../core/ui.js" */
/** @import { Schema } from "./schemas.js" */
/**
 * @typedef {{ name: string, label: Content, hint?: string, value: unknown, exists: boolean,
 *   schema: Schema }} Slot
 */
/** @typedef {(slot: Slot) => { node: HTMLElement, read: () => unknown }} Control */
/** @typedef {[name: string, label: string, control: Control, hint?: string]} Part */

const UNITS = /** @type {const} */ ([
  [86_400, "days"],
  [3600, "hours"],
  [60, "minutes"],
  [1, "seconds"],
]);

/** @param {string} text */
const listOf = (text) =>
  text
    .split(",")
    .map((it) => it.trim())
    .filter(Boolean);

/**
 * @param {Record<string, unknown>} [attributes] @param {(text: string) => unknown} [parse]
 * @returns {Control}
 */
const text =
  (attributes, parse = (it) => it) =>
  ({ name, label, hint, value }) => {
    const box = input(name, {
      value: Array.isArray(value) ? value.join(", ") : value,
      ...attributes,
    });
    return {
      node: field(label, box, hint),
      read: () => (box.value.trim() ? parse(box.value.trim()) : null),
    };
  };

/** @param {Schema} schema */
const rangeOf = ({ minimum, exclusiveMinimum, maximum }) => ({
  type: "number",
  min: minimum ?? exclusiveMinimum,
  max: maximum,
});

/** It is read as text, so that no digit is lost. @type {Control} */
export const fraction = (slot) => text({ ...rangeOf(slot.schema), step: "any" })(slot);

/** Whether `plain` has an input for it. @param {Schema} schema */
export const isPlain = ({ type }) => type !== "array" && type !== "object";

/**
 * The input for a switch, a choice, a whole number, an instant or text, as its schema says.
 * `labels` has the words for a choice's values. A label for "" offers to leave it unset.
 * @param {{ placeholder?: string, labels?: Record<string, string> }} [wording] @returns {Control}
 */
export const plain =
  ({ placeholder, labels = {} } = {}) =>
  (slot) => {
    const { schema } = slot;
    if (schema.enum) return choice(labels)(slot);
    if (schema.type === "boolean") return flag(slot);
    if (schema.type === "integer") return text({ ...rangeOf(schema), placeholder }, Number)(slot);
    return schema.format === "date-time" ? instant(slot) : text({ placeholder })(slot);
  };

/** @param {string} placeholder */
export const names = (placeholder) => text({ placeholder }, listOf);

/** @param {Record<string, string>} labels @returns {Control} */
const choice =
  (labels) =>
  ({ name, label, hint, value, schema }) => {
    const values = [...("" in labels ? [""] : []), ...(schema.enum ?? [])];
    const picker = select(
      name,
      values.map((it) => [it, labels[it] ?? it]),
      String(value),
    );
    return { node: field(label, picker, hint), read: () => picker.value || null };
  };

/** @type {Control} */
const flag = ({ name, label, hint, value }) => {
  const box = input(name, { type: "checkbox", checked: Boolean(value) });
  return { node: field(label, box, hint), read: () => box.checked };
};

/** @type {Control} */
const instant = ({ name, label, hint, value }) => {
  const box = instantInput(name, /** @type {string | null} */ (value));
  return { node: field(label, box, hint), read: () => instantOf(box.value) };
};

/** Seconds, in the largest unit that fits. @type {Control} */
export const duration = ({ name, label, hint, value, schema }) => {
  const [size] = UNITS.find(([seconds]) => Number(value) % seconds === 0) ?? UNITS[0];
  const box = input(name, {
    type: "number",
    min: schema.minimum,
    value: value == null ? null : Number(value) / size,
  });
  const unit = select(
    `${name} unit`,
    UNITS.map(([seconds, word]) => [String(seconds), word]),
    String(size),
    { "aria-label": "Unit" },
  );
  const node = field(label, box, hint);
  const pair = h("div", { class: "pair" });
  box.replaceWith(pair);
  pair.append(box, unit);
  return { node, read: () => (box.value ? box.valueAsNumber * Number(unit.value) : null) };
};

/** @type {Control} */
export const timezone = (slot) => {
  const made = text({ list: "zones", required: true })(slot);
  made.node.append(
    h(
      "datalist",
      { id: "zones" },
      ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => h("option", { value })),
    ),
  );
  return made;
};

/**
 * Only commas part the names, so two words are refused and do not become two segments.
 * @type {Control}
 */
export const segments = (slot) => {
  const made = names("country, platform")(slot);
  const box = /** @type {HTMLInputElement} */ (made.node.querySelector("input"));
  box.addEventListener("input", () => {
    const spaced = listOf(box.value).find((it) => /\s/.test(it));
    const joined = spaced?.toLowerCase().replace(/\s+/g, "_");
    box.setCustomValidity(
      spaced ? `A segment's name has no spaces. Write ${joined}, or put commas between names.` : "",
    );
  });
  return made;
};

/**
 * Kinds to tick, and which comes first. A board that exists can only gain more, at the end.
 * @type {Control}
 */
export const periods = ({ name, label, hint, value, exists }) => {
  const held = /** @type {string[]} */ (value);
  const kinds = [...new Set([...Object.keys(KINDS), ...held])];
  const ticks = kinds.map((kind) =>
    tick(name, KINDS[kind] ? kindLabel(kind) : kind, held.includes(kind)),
  );
  const boxes = ticks.map((it) => /** @type {HTMLInputElement} */ (it.querySelector("input")));
  for (const box of boxes) box.disabled = exists && box.checked;
  const other = input("other period", { placeholder: "rolling:7d" });
  const first = select("first period", [[held[0], kindLabel(held[0])]], held[0], {
    disabled: exists,
  });
  const chosen = () => [
    ...kinds.filter((_, index) => boxes[index].checked),
    ...(other.value.trim() ? [other.value.trim()] : []),
  ];
  const usual = field("Default period", first, "What a read gets unless it names one.");
  markFixed(usual, exists);
  let isPicked = false;

  const node = h(
    "div",
    { class: "whole fields" },
    h(
      "fieldset",
      { class: "whole ticks" },
      h("legend", {}, label),
      ticks,
      hint && h("small", {}, hint),
    ),
    field("Another kind", other, "Such as rolling:7d, every:14d:2026-01-05 or cron:0 6 * * 1."),
    usual,
  );
  node.addEventListener("input", (/** @type {Event} */ { target }) => {
    if (target === first) isPicked = true;
    if (target === first || exists) return;
    // Whoever adds a week to all time wants to see the week.
    const stays = chosen().includes(first.value) && (isPicked || first.value !== "all-time");
    const wanted = stays ? first.value : chosen().find((it) => it !== "all-time");
    fill(
      first,
      chosen().map((kind) =>
        h(
          "option",
          { value: kind, selected: kind === wanted },
          KINDS[kind] ? kindLabel(kind) : kind,
        ),
      ),
    );
  });
  return {
    node,
    read: () => [
      ...new Set([...(exists ? held : chosen().length ? [first.value] : []), ...chosen()]),
    ],
  };
};

/**
 * An object, which is null while its first part is empty.
 * @param {Part[]} parts @returns {Control}
 */
export const object =
  (parts) =>
  ({ name, label, hint, value, exists, schema }) => {
    const held = /** @type {Record<string, unknown>} */ (value ?? {});
    const made = parts.map(([key, text, control, note]) =>
      control({
        name: `${name}.${key}`,
        label: text,
        hint: note,
        value: held[key],
        exists,
        schema: propertyOf(schema, key) ?? {},
      }),
    );
    return {
      node: h(
        "fieldset",
        { class: "whole" },
        label && h("legend", {}, label),
        hint && h("small", {}, hint),
        h(
          "div",
          { class: "parts" },
          made.map((it) => it.node),
        ),
      ),
      read() {
        const given = made
          .map((it, index) => [parts[index][0], it.read()])
          .filter(([, it]) => it !== null);
        return made[0].read() === null ? null : Object.fromEntries(given);
      },
    };
  };

/** A list of objects. @param {string} noun @param {Part[]} parts @returns {Control} */
export const rows =
  (noun, parts) =>
  ({ name, label, hint, value, exists, schema }) => {
    /** @type {Set<ReturnType<Control>>} */
    const made = new Set();
    const list = h("div", { class: "list" });
    const more = button(`Add a ${noun}`, () => add(null).querySelector("input")?.focus());

    /** @param {unknown} item */
    function add(item) {
      const row = object(parts)({
        name: `${name}[${made.size}]`,
        label: null,
        value: item,
        exists,
        schema: usualForm(schema.items ?? {}),
      });
      // Or a row with no name would be dropped without a word.
      row.node.querySelector("input")?.setAttribute("required", "");
      row.node.querySelector(".parts")?.append(
        button(
          "Remove",
          () => {
            made.delete(row);
            row.node.remove();
            more.focus();
            list.dispatchEvent(new Event("input", { bubbles: true }));
          },
          { class: "quiet" },
        ),
      );
      made.add(row);
      list.append(row.node);
      return row.node;
    }

    for (const item of /** @type {unknown[]} */ (value ?? [])) add(item);
    return {
      node: h(
        "fieldset",
        { class: "whole" },
        h("legend", {}, label),
        hint && h("small", {}, hint),
        list,
        more,
      ),
      read: () => [...made].map((row) => row.read()).filter(Boolean),
    };
  };

/** Labels a setting that cannot be changed. @param {HTMLElement} node @param {boolean} exists */
export function markFixed(node, exists) {
  node.querySelector("label, legend")?.setAttribute("data-fixed", exists ? "Fixed" : "Permanent");
}
