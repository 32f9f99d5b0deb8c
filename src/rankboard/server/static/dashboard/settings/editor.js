// Every setting, as one form for both a new board and one that exists.

import { h } from "../../shared/dom.js";
import {
  choice,
  duration,
  flag,
  instant,
  markFixed,
  names,
  object,
  periods,
  rows,
  segments,
  text,
  timezone,
  whole,
} from "./controls.js";

/** @import { Settings } from "../../types.js" */
/** @import { Part } from "./controls.js" */

export const ORDERS = { desc: "Highest score wins", asc: "Lowest score wins" };
export const KEEPS = {
  best: "Their best score",
  latest: "Their latest score",
  sum: "The sum of their scores",
};
export const TIES = {
  ordinal: "First wins: 1, 2, 3, 4",
  competition: "Shared: 1, 2, 2, 4",
  dense: "Dense: 1, 2, 2, 3",
};
const FORMATS = { number: "Number", time: "Time" };
const FIXED = [
  "order",
  "keep",
  "ties",
  "decimals",
  "columns",
  "timezone",
  "count_members",
  "sorted_set",
  "leagues",
];
const DECIMALS = whole(0, { max: 9 });
const LOCAL = "In your own time zone.";

/**
 * Those that are `rare` start folded away.
 * @type {{ title: string, rare?: boolean, parts: Part[] }[]}
 */
const GROUPS = [
  {
    title: "Scores",
    parts: [
      ["order", "Order", choice(ORDERS)],
      ["keep", "What counts", choice(KEEPS)],
      ["format", "Format", choice(FORMATS), "A time is in seconds, and is shown as 1:02.345."],
      ["decimals", "Decimals", DECIMALS, "With 0, a score with a fraction is refused."],
      ["ties", "Ties", choice(TIES)],
      [
        "segments",
        "Segments",
        segments,
        "Groups that are also ranked apart. Once added, one stays.",
      ],
    ],
  },
  {
    title: "Periods",
    parts: [
      ["periods", "Kinds", periods, "Once added, a kind stays."],
      ["timezone", "Time zone", timezone, "Where days and weeks start."],
      ["retain", "Finished periods to keep", whole(0, { placeholder: "All" })],
    ],
  },
  {
    title: "Opening and access",
    parts: [
      ["opens_at", "Opens", instant, LOCAL],
      ["closes_at", "Closes", instant, LOCAL],
      ["private", "Private", flag, "Reading it takes a key, or a token that names it."],
      ["blind", "Blind", flag, "Only an admin sees scores until it closes."],
      ["player_writes", "Players send their own scores", flag, "With a token. A client can lie."],
      ["check_names", "Check players' names", flag, "As those of guests always are."],
    ],
  },
  {
    title: "History and review",
    parts: [
      ["history", "Keep history", flag, "Every attempt, so that one can be voided."],
      ["announce", "Record events", flag, "For the feed and for webhooks."],
      [
        "review_top",
        "Review the top",
        whole(1, { placeholder: "None" }),
        "A score this high waits for a verdict.",
      ],
      ["history_days", "Days of history", whole(1, { placeholder: "All" })],
    ],
  },
  {
    title: "Leagues, teams and prizes",
    rare: true,
    parts: [
      [
        "leagues",
        "Leagues",
        object([
          ["tiers", "Tiers, lowest first", names("None")],
          ["size", "Cohort size", whole(2)],
          ["promote", "Go up", whole(0)],
          ["relegate", "Go down", whole(0)],
        ]),
        "Cohorts with promotion, in the default period.",
      ],
      [
        "teams",
        "Teams",
        object([
          ["by", "Team segment", text({ placeholder: "None" })],
          ["top", "Members who count", whole(1, { placeholder: "All" })],
        ]),
        "Ranks the values of one of the segments. Fixed once set.",
      ],
      ["open_teams", "Players choose their team", flag, "Otherwise only a key can set it."],
      [
        "prizes",
        "Prizes",
        rows("prize", [
          ["name", "Prize", text()],
          ["top", "For the top", whole(1)],
          ["top_percent", "Or the top %", text({ type: "number", step: "any", min: 0, max: 100 })],
        ]),
        "Best first. A player wins the first that they reach.",
      ],
    ],
  },
  {
    title: "Advanced",
    rare: true,
    parts: [
      ["min_score", "Lowest score taken", text({ placeholder: "Any" })],
      ["max_score", "Highest score taken", text({ placeholder: "Any" })],
      [
        "grace",
        "Grace",
        duration,
        "How long a finished period still takes scores dated inside it.",
      ],
      ["delete_after", "Delete after the close", duration, "Empty is never."],
      [
        "columns",
        "Columns",
        rows("column", [
          ["name", "Column", text()],
          ["order", "Its order", choice({ "": "As the board", ...ORDERS })],
          ["format", "Its format", choice({ "": "As the board", ...FORMATS })],
          ["decimals", "Its decimals", DECIMALS],
          ["min_score", "Its lowest", text()],
          ["max_score", "Its highest", text()],
        ]),
        "For a score with tie-breakers, compared from the left.",
      ],
      [
        "count_members",
        "Count members",
        choice({ exact: "Exactly", approximate: "Approximately" }),
        "On Valkey, an estimate saves memory.",
      ],
      [
        "rank_by",
        "Rank by",
        choice({ count: "Counting", cached: "Cached ranks", buckets: "Buckets" }),
        "It matters only on Cosmos DB.",
      ],
      [
        "sorted_set",
        "Plain sorted set",
        text({ placeholder: "None" }),
        "The key of one in Valkey, to use as the board.",
      ],
    ],
  },
];

/** @type {Part} */
export const TITLE = ["title", "Title", text(), "Shown in place of the name."];

/**
 * @param {Partial<Settings>} settings @param {boolean} exists
 * @returns {{ node: HTMLElement, all: () => Partial<Settings>, changes: () => Partial<Settings> }}
 */
export function editor(settings, exists) {
  /** @type {Map<string, () => unknown>} */
  const readers = new Map();
  const valueOf = (/** @type {string} */ name) => settings[/** @type {keyof Settings} */ (name)];
  const isSet = (/** @type {Part} */ [name]) =>
    valueOf(name) && typeof valueOf(name) === "object" && Object.keys(valueOf(name) ?? {}).length;

  /** @param {Part} part */
  function control([name, label, make, hint]) {
    const isFixed = FIXED.includes(name) || (exists && name === "teams" && Boolean(settings.teams));
    const { node, read } = make({ name, label, hint, value: valueOf(name), exists });
    if (isFixed) markFixed(node, exists);
    if (!(isFixed && exists)) return readers.set(name, read) && node;
    return h(
      "fieldset",
      { disabled: true, class: node.classList.contains("whole") && "whole" },
      node,
    );
  }

  const groups = GROUPS.map(({ title, rare, parts }, index) =>
    h(
      "details",
      { class: "card", open: !rare || parts.some(isSet) },
      h("summary", {}, h("h2", {}, title)),
      h("div", { class: "fields" }, (exists && !index ? [TITLE, ...parts] : parts).map(control)),
    ),
  );
  const node = h("div", { class: "groups" }, groups);
  const all = () => Object.fromEntries([...readers].map(([name, read]) => [name, read()]));
  // Held against what the inputs first gave, so that what they round off is no change.
  const first = all();
  const changes = () =>
    Object.fromEntries(
      Object.entries(all()).filter(
        ([name, it]) => JSON.stringify(it) !== JSON.stringify(first[name]),
      ),
    );
  return { node, all, changes };
}
