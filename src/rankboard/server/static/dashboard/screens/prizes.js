// What can be won, who has won it, and whether they have claimed.

import { h } from "../../shared/dom.js";
import { periodPicker, segmentPicker } from "../board/filters.js";
import { chosenPeriod, periodsOf } from "../board/periods.js";
import { scoreCell, scoreHeading } from "../board/scores.js";
import { ask, mistake } from "../core/actions.js";
import { listing } from "../core/listing.js";
import { adjust, place } from "../core/place.js";
import { fill, keyed } from "../core/regions.js";
import { nullIf, write } from "../core/scope.js";
import { button, card, cell, message, nameOf, playerLink, stats, tag } from "../core/ui.js";

/** @import { Prize, PrizeBand, WinnerPage } from "../../types.js" */
/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @typedef {WinnerPage["entries"][number] & { group?: string, isOut?: boolean }} Winner */

/** @param {Scope} scope @param {LiveBoard} board */
export function prizesScreen(scope, board) {
  const { leagues, teams, prizes } = board.settings;
  // Only a final period has winners, so the newest of those comes first.
  const period = () =>
    chosenPeriod(board, place().period ?? periodsOf(board).find((it) => it.final)?.id);
  // It goes in the address, so that links and Export mean the same period.
  scope.follow(() => {
    if (place().screen === "prizes" && period().id !== chosenPeriod(board).id)
      adjust({ period: period().query });
  });
  const has = (/** @type {string} */ per) => prizes.some((it) => it.per === per);
  const groups = [leagues && has("cohort") && "league", has("team") && teams?.by];
  const segments = groups.flatMap((it) => it || []);
  return [
    h(
      "div",
      { class: "filters" },
      periodPicker(scope, board, () => period().query),
      segmentPicker(scope, board, segments),
    ),
    keyed(
      scope,
      () => [period().id, period().found?.final, place().segment],
      (own) => {
        const bands = h("section", { class: "card bands", "aria-label": "Prizes", hidden: true });
        let shown = "";
        /** @param {PrizeBand[]} all */
        function showBands(all) {
          if (shown !== JSON.stringify(all)) fill(bands, bandFigures(all));
          [shown, bands.hidden] = [JSON.stringify(all), false];
        }
        if (period().found?.final !== false)
          return [bands, card("Winners", winners(own, board, period().id, showBands))];
        showBands(prizes);
        const text =
          "They are known once the period has ended or the board has closed, and no score awaits review.";
        return [bands, card("Winners", message("No winners yet", text))];
      },
    ),
  ];
}

/** @param {PrizeBand[]} bands */
function bandFigures(bands) {
  return stats(
    bands.map(({ name, top, top_percent, per, tier }) => [
      `Top ${top?.toLocaleString() ?? `${top_percent}%`}${groupOf(per, tier)}`,
      name,
    ]),
  );
}

/** @param {string | null} [per] @param {string | null} [tier] */
function groupOf(per, tier) {
  if (per === "team") return " of the teams";
  return per ? ` of each ${tier ? `${tier} ` : ""}cohort` : "";
}

/**
 * @param {Scope} scope @param {LiveBoard} board @param {string} period
 * @param {(bands: PrizeBand[]) => void} onBands Told those that the period was decided under.
 */
function winners(scope, board, period, onBands) {
  const { segment } = place();

  /** @param {Winner} winner */
  function claim(winner) {
    if (winner.isOut) return tag("No longer wins", "bad");
    if (winner.claimed) return tag("Claimed", "good");
    if (!board.viewer.writes) return tag("Unclaimed", "plain");
    return button("Claim", () =>
      ask(scope, () => ({
        title: `Claim “${winner.prize}” for ${nameOf(winner)}?`,
        text: "This records that the prize has been handed over, so your game cannot claim it again. It cannot be undone.",
        verb: "Claim",
        async run() {
          const path = board.path("players", winner.player, "claim");
          /** @type {Promise<Prize>} */
          const reply = write("POST", path, { query: { period } });
          const claimed = await reply.catch(nullIf("already_claimed"));
          if (!claimed) throw mistake("it has been claimed already, so do not hand it over again");
          return `Claimed “${claimed.prize}” for ${nameOf(winner)}`;
        },
      })),
    );
  }

  /** @param {string | null} cursor */
  async function load(cursor) {
    /** @type {WinnerPage} */
    const page = await scope.read(board.path("winners"), { period, segment, cursor });
    onBands(page.prizes);
    /** @type {Winner[]} */
    const items = page.entries.map((winner) => {
      const per = page.prizes.find((it) => it.name === winner.prize)?.per;
      const by = per === "team" ? board.settings.teams?.by : per && "league";
      return { ...winner, group: by ? winner.segments?.[by] : undefined };
    });
    return { items, next: page.next };
  }

  return listing(scope, {
    load,
    id: (winner) => winner.player,
    head: [
      ["Rank", "rank"],
      "Player",
      "Prize",
      [scoreHeading(board.settings)[0], "number optional"],
      ["Claim", "unseen"],
    ],
    row(winner) {
      const score = scoreCell(board.settings, winner.score);
      score.classList.add("optional");
      const group = winner.group && h("small", {}, "in ", h("bdi", {}, winner.group));
      return h(
        "tr",
        {},
        cell(winner.rank.toLocaleString(), "rank"),
        cell(playerLink(winner), "wide"),
        cell([tag(winner.prize), group], "prize"),
        score,
        cell(claim(winner), "end verdict"),
      );
    },
    departed: (gone) => gone.map((it) => ({ ...it, isOut: true })),
    empty: message("Nobody won", segment ? "This group has no winner." : "No entry won a prize."),
  });
}
