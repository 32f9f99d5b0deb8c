// The period and segment pickers.

import { boardPath } from "../shared/api.js";
import { byId, h } from "../shared/dom.js";
import { onSubmit } from "./dialog.js";
import { go, place } from "./place.js";
import { get, orNothing } from "./session.js";

const CURRENT = {
  "all-time": "All time",
  daily: "Today",
  weekly: "This week",
  monthly: "This month",
  yearly: "This year",
};

const period = byId("period");
const segment = byId("segment");
const { kind, value } = segment.elements;
// No route lists a segment's values, so those that have been on show are offered.
const seen = new Map();
let shown = {};

export function clearPickers() {
  period.hidden = segment.hidden = true;
  seen.clear();
  shown = {};
}

export function showPickers({ view, settings, entries }) {
  for (const entry of entries) {
    for (const [name, text] of Object.entries(entry.segments ?? {})) {
      seen.set(name, (seen.get(name) ?? new Set()).add(text));
    }
  }
  // Each connection brings new settings, and each reset a new period.
  const connected = shown.settings !== settings;
  if (connected) showSegments([...settings.segments, ...(settings.leagues ? ["league"] : [])]);
  if (connected || shown.period !== view.period) showPeriods(view).catch(orNothing);
  shown = { settings, period: view.period };
}

async function showPeriods(view) {
  const { periods } = await get(boardPath(view.board, "periods"));
  if (view.board !== place().board) return;
  const groups = new Map();
  for (const { id, kind, current } of periods) {
    if (!groups.has(kind)) groups.set(kind, h("optgroup", { label: kind }));
    // A current period is asked for by its kind, so that the table follows each reset.
    const option = h("option", { value: current ? kind : id, selected: id === view.period });
    option.text = current ? currentLabel(kind, id) : id;
    groups.get(kind).append(option);
  }
  period.replaceChildren(...groups.values());
  // A period that has no scores is not listed.
  if (!periods.some(({ id }) => id === view.period)) {
    period.append(h("option", { selected: true }, view.period));
  }
  period.hidden = false;
}

function currentLabel(kind, id) {
  const [, length, unit] = kind.match(/^rolling:(\d+)(.)$/) ?? [];
  if (length) return `Last ${length} ${unit === "d" ? "days" : "hours"}`;
  return CURRENT[kind] ?? `Since ${id.replace(/^\d+d-from-/, "")}`;
}

function showSegments(names) {
  const [, name = kind.value, text = ""] = place().segment?.match(/^(.*?):(.*)$/) ?? [];
  kind.replaceChildren(...names.map((each) => h("option", { selected: each === name }, each)));
  kind.hidden = names.length < 2;
  value.value = text;
  value.placeholder = `Any ${kind.value}`;
  segment.hidden = !names.length;
}

function chooseSegment() {
  value.placeholder = `Any ${kind.value}`;
  go({ segment: value.value && `${kind.value}:${value.value}`, page: null });
}

period.addEventListener("change", () => go({ period: period.value, page: null }));
onSubmit(segment, chooseSegment);
value.addEventListener("change", chooseSegment);
value.addEventListener("input", () => value.value || chooseSegment());
value.addEventListener("focus", () => {
  const values = [...(seen.get(kind.value) ?? [])].sort();
  byId("segment-values").replaceChildren(...values.map((text) => h("option", { value: text })));
});
kind.addEventListener("change", () => {
  value.value = "";
  chooseSegment();
});
