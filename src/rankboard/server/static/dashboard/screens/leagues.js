// One cohort at a time, with who goes up and who goes down.

import { h } from "../../shared/dom.js";
import { periodPicker } from "../board/filters.js";
import { chosenPeriod } from "../board/periods.js";
import { entryTable } from "../board/scores.js";
import { go, place } from "../core/place.js";
import { keyed, panel } from "../core/regions.js";
import { card, input, message, select, showMoment, tag } from "../core/ui.js";

/** @import { League, Page, Settings } from "../../types.js" */
/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @typedef {NonNullable<Settings["leagues"]>} Leagues */

const ZONES = {
  promote: () => tag("▲ Up", "good"),
  stay: () => null,
  relegate: () => tag("▼ Down", "bad"),
};

/** @param {Scope} scope @param {LiveBoard} board */
export function leaguesScreen(scope, board) {
  const leagues = /** @type {Leagues} */ (board.settings.leagues);
  const { tiers } = leagues;
  // Leagues follow only the board's first kind of period.
  const [kind] = board.settings.periods;
  const period = () =>
    ((chosenPeriod(board).found?.kind ?? kind) === kind
      ? chosenPeriod(board)
      : chosenPeriod(board, kind)
    ).query;
  const cohort = () => place().cohort ?? `${tiers[0]}-1`;

  const tier = select(
    "tier",
    [...tiers].reverse().map((it) => [it, it]),
    null,
    { "aria-label": "Tier" },
  );
  const number = input("cohort", {
    type: "number",
    min: 1,
    required: true,
    "aria-label": "Cohort",
  });
  const choose = () =>
    number.validity.valid && go({ cohort: `${tier.value}-${number.valueAsNumber}` });
  tier.addEventListener("change", () => ((number.value = "1"), choose()));
  number.addEventListener("input", choose);
  let shown = "";
  scope.follow(() => {
    if (cohort() !== shown)
      [, tier.value = "", number.value = "1"] = cohort().match(/^(.*)-(\d+)$/) ?? [];
    shown = cohort();
  });

  return [
    h(
      "div",
      { class: "filters" },
      periodPicker(scope, board, period, (it) => it.kind === kind),
      tier,
      h("label", { class: "inline" }, "Cohort", number),
    ),
    keyed(
      scope,
      () => [period(), cohort()],
      (own) =>
        card(
          cohort(),
          cohortTable(own, board, period(), cohort()),
          h("p", { class: "muted" }, ruleOf(leagues, tier.value)),
        ),
    ),
  ];
}

/** Nobody leaves by the top or the bottom. @param {Leagues} leagues @param {string} tier */
function ruleOf({ tiers, size, promote, relegate }, tier) {
  const moves = [
    promote > 0 && tier !== tiers.at(-1) && `${promote} up`,
    relegate > 0 && tier !== tiers[0] && `${relegate} down`,
  ];
  return `Cohorts of ${size}, with ${moves.filter(Boolean).join(" and ") || "no moves"}.`;
}

/** @param {Scope} scope @param {LiveBoard} board @param {string} period @param {string} cohort */
function cohortTable(scope, board, period, cohort) {
  // Zones come with a player's league, so this asks for that of the cohort's leader.
  async function load() {
    /** @type {Page} */
    const page = await scope.read(board.path(), { period, segment: `league:${cohort}`, size: 1 });
    const [leader] = page.entries;
    return (
      leader &&
      /** @type {League} */ (
        await scope.read(board.path("players", leader.player, "league"), { period: page.period })
      )
    );
  }
  return panel(
    scope,
    load,
    (league) => {
      if (!league)
        return message(
          "Nobody is in this cohort",
          "Players start in the lowest tier, and fill each tier's cohorts in order.",
        );
      const rows = entryTable(board.settings, league.entries, {
        marked: place().player,
        extra: ["Zone", ({ zone }) => ZONES[zone]()],
      });
      rows
        .querySelectorAll("tbody tr")
        .forEach((row, index) => row.setAttribute("data-zone", league.entries[index].zone));
      return [
        rows,
        h(
          "p",
          { class: "hint" },
          league.final
            ? "These places are final."
            : `Places are decided at ${showMoment(league.ends_at)}.`,
        ),
      ];
    },
    { live: true },
  );
}
