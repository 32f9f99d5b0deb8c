// The ranking screen. All that it says of one ranking lives in one scope, and goes with it.

import "../../rankboard.js";
import { h, setAttributes, setText } from "../../shared/dom.js";
import { showCount, showSpan } from "../../shared/format.js";
import {
  periodPicker,
  rankingLabel,
  rankingOf,
  segmentPicker,
  splitSegment,
} from "../board/filters.js";
import { chosenPeriod } from "../board/periods.js";
import { showsColumns, stageFilter } from "../board/stages.js";
import { firstScore } from "../board/submit.js";
import { heldKey } from "../core/key.js";
import { go, linkTo, place } from "../core/place.js";
import { keyed, panel } from "../core/regions.js";
import { announce } from "../core/topics.js";
import { button, message, showMoment, stats } from "../core/ui.js";
import { teamStanding } from "../screens/teams.js";
import { distribution } from "./distribution.js";
import { PAGE_SIZE, pager } from "./pager.js";
import { search } from "./search.js";
import { standing } from "./standing.js";

/** @import { Entry, View } from "../../types.js" */
/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */

/** @param {Scope} scope @param {LiveBoard} board */
export function rankingScreen(scope, board) {
  const filters = h(
    "div",
    { class: "filters" },
    periodPicker(scope, board),
    stageFilter(scope, board.settings, true),
    segmentPicker(scope, board),
    keyed(
      scope,
      () => board.view.hidden,
      (own) => !board.view.hidden && search(own, board),
    ),
  );
  return [
    filters,
    keyed(
      scope,
      () => rankingOf(board),
      (own) => ranking(own, board),
    ),
  ];
}

/** @param {Scope} scope @param {LiveBoard} board */
function ranking(scope, board) {
  const query = rankingOf(board);
  const table = h("rankboard-table", {
    id: "table",
    board: board.name,
    top: PAGE_SIZE,
    around: 0,
    selectable: true,
    token: heldKey(),
    ...query,
  });
  /** The table's own view, while it is live. @type {View | null} */
  let view = null;
  let isRefused = false;

  table.addEventListener(
    "rankboard-view",
    (/** @type {CustomEvent<{ view: View, entries: Entry[] }>} */ { detail }) => {
      view = detail.view;
      for (const pair of detail.entries.flatMap((entry) => Object.entries(entry.segments ?? {}))) {
        board.segmentsSeen.add(pair.join(":"));
      }
      announce("state");
    },
  );
  table.addEventListener(
    "rankboard-state",
    (/** @type {CustomEvent<{ state: string }>} */ { detail }) => {
      isRefused = detail.state === "error";
      if (detail.state === "reconnecting" || isRefused) view = null;
      announce("state");
    },
  );
  table.addEventListener(
    "rankboard-select",
    (/** @type {CustomEvent<{ player: string }>} */ { detail }) => {
      go({ player: detail.player });
    },
  );

  /** Why the ranking is empty, where there is more to say than the table would. */
  function emptiness() {
    if (!view || view.total || view.hidden) return null;
    if (query.segment) return "filtered";
    const isNew = !view.attempts && view.status === "open" && !view.final;
    return isNew && board.viewer.writes ? "new" : null;
  }

  scope.follow(() => {
    const { page, player } = place();
    const hidden = Boolean(emptiness());
    setAttributes(table, { page, player, hidden, "by-stage": showsColumns(board.settings) });
  });
  const hasDetails = () => !board.view.hidden && !isRefused;
  return [
    figures(scope, board, () => view),
    teamStanding(scope, board),
    h(
      "div",
      { class: "columns" },
      h(
        "section",
        { class: "card ranking", "aria-label": "Ranking" },
        table,
        keyed(
          scope,
          () => [emptiness(), isRefused],
          (own) => {
            if (isRefused) return h("p", { class: "more" }, clearFilters(board));
            return emptiness() === "new"
              ? firstScore(scope, board)
              : emptiness() && nobodyInSegment(own, board);
          },
        ),
        pager(scope, () => (view && !view.hidden ? view.total : null)),
      ),
      keyed(
        scope,
        hasDetails,
        (own) =>
          hasDetails() &&
          h(
            "aside",
            {},
            keyed(
              own,
              () => place().player,
              (inner) => standing(inner, board, table),
            ),
            distribution(own, board),
          ),
      ),
    ),
  ];
}

/** @param {LiveBoard} board */
function clearFilters(board) {
  return h("a", { class: "button", href: linkTo({ board: board.name }) }, "Clear the filters");
}

/**
 * Values are compared exactly, so this looks for one that differs only in case.
 * @param {Scope} scope @param {LiveBoard} board
 */
function nobodyInSegment(scope, board) {
  const { segment, ...ranking } = rankingOf(board);
  const { name, value } = splitSegment(segment);
  const plain = value.trim().toLowerCase();
  const spellings = [
    plain,
    plain.toUpperCase(),
    plain.replace(/^./u, (first) => first.toUpperCase()),
  ];
  const seen = [...board.segmentsSeen].filter(
    (it) => it.toLowerCase() === `${name.toLowerCase()}:${plain}`,
  );
  const others = [...new Set([...seen, ...spellings.map((it) => `${name}:${it}`)])].filter(
    (it) => plain && it !== segment,
  );

  const load = () =>
    Promise.all(
      others.map(async (other) => {
        /** @type {View} */
        const { total } = await scope.read(board.path("view"), {
          ...ranking,
          top: 0,
          segment: other,
        });
        return total ? [other] : [];
      }),
    );
  return message(
    `Nobody has the ${name} “${value}”`,
    `${[chosenPeriod(board).label, ranking.stage].filter(Boolean).join(", stage ")} is filtered to that exact value, capitals and all.`,
    h(
      "div",
      { class: "actions" },
      panel(scope, load, (found) =>
        found
          .flat()
          .map((other) =>
            button(`Show “${splitSegment(other).value}”`, () => go({ segment: other }), {
              class: "primary",
            }),
          ),
      ),
      button("Show everyone", () => go({ segment: null, page: null })),
    ),
  );
}

/** @param {Scope} scope @param {LiveBoard} board @param {() => View | null} viewOf */
function figures(scope, board, viewOf) {
  const [label, total, members, attempts, timing] = Array.from({ length: 5 }, () => h("span"));
  const countdown = h("span", { role: "timer" });
  const count = (/** @type {number | null | undefined} */ number) =>
    number == null ? "–" : showCount(number);

  function draw() {
    const view = viewOf();
    setText(label, `Ranked · ${rankingLabel(board)}`);
    setText(total, count(view?.total));
    setText(members, (board.view.members_exact ? "" : "≈") + count(board.view.members));
    setText(attempts, count(board.view.attempts));
    const { says, at, text } = view ? deadline(board, view) : { says: "Status", text: "–" };
    setText(timing, says);
    setText(countdown, at ? showSpan(Date.parse(at) - Date.now(), 3) : text);
    countdown.title = at ? showMoment(at) : "";
  }

  total.id = "total";
  scope.follow(draw);
  scope.every(1000, draw);
  const shown = stats([
    [label, total],
    [timing, countdown],
    ["Members of the whole board", members],
    ["Submissions to the whole board", attempts],
  ]);
  return h("section", { class: "card", "aria-label": "Figures" }, shown);
}

/**
 * @param {LiveBoard} board @param {View} view
 * @returns {{ says: string, at?: string | null, text?: string }}
 */
function deadline(board, view) {
  const { opens_at, closes_at } = board.settings;
  if (view.final) return { says: "Status", text: "Final" };
  if (view.status === "upcoming") return { says: "Opens in", at: opens_at, text: "–" };
  if (view.status === "closed") return { says: "Status", text: "Closed, not yet final" };
  if (chosenPeriod(board).found?.current === false)
    return { says: "Status", text: "Ended, not yet final" };
  if (view.next_reset) return { says: "Next reset", at: view.next_reset };
  return closes_at ? { says: "Closes in", at: closes_at } : { says: "Next reset", text: "Never" };
}
