// Questions about a ranking that its table cannot answer.

import { h } from "../../shared/dom.js";
import { rankingLabel, rankingOf } from "../board/filters.js";
import { entryTable, scoreFields, scoreOf, showScore } from "../board/scores.js";
import { ask } from "../core/actions.js";
import { fill } from "../core/regions.js";
import { field, input, plural, select } from "../core/ui.js";
import { showPercentile } from "./standing.js";

/** @import { Among, Page, Score } from "../../types.js" */
/** @import { LiveBoard } from "../board/live.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { Content } from "../core/ui.js" */

const SHOWN = 10;

/** @param {Scope} parent @param {LiveBoard} board */
export function askAboutScores(parent, board) {
  ask(parent, (scope) => {
    const all = questions(scope, board);
    const which = select(
      "question",
      all.map(({ label }, index) => [String(index), label]),
    );
    const [inputs, answer] = [
      h("div", {}, all[0].fields),
      h("div", { class: "answer", role: "status" }),
    ];
    which.addEventListener("change", () => {
      fill(inputs, all[which.selectedIndex].fields);
      fill(answer, null);
    });
    return {
      title: "Look up",
      text: rankingLabel(board),
      fields: [field("Question", which), inputs, answer],
      verb: "Look up",
      stays: true,
      async run(given) {
        fill(answer, null);
        const found = await all[which.selectedIndex].answer(given);
        if (which.value === given.question) fill(answer, found);
      },
    };
  });
}

/**
 * @param {Scope} scope @param {LiveBoard} board
 * @returns {{ label: string, fields: Content, answer: (given: Record<string, string>) =>
 *   Promise<Content> }[]}
 */
function questions(scope, board) {
  const [{ settings }, ranking] = [board, rankingOf(board)];
  return [
    {
      label: "The rank that a score would get",
      fields: scoreFields(settings),
      async answer(given) {
        /** @type {{ rank: number, percentile: number }} */
        const found = await scope.read(board.path("rank-of"), {
          score: scoreOf(settings, given),
          ...ranking,
        });
        return `Rank ${found.rank.toLocaleString()}, ahead of ${showPercentile(found.percentile)}% of players.`;
      },
    },
    {
      label: "The score at a percentile",
      fields: field(
        "Percentile",
        input("percentile", {
          type: "number",
          min: 0,
          max: 100,
          step: "any",
          value: 90,
          required: true,
        }),
      ),
      async answer({ percentile }) {
        /** @type {{ score: Score | null }} */
        const { score } = await scope.read(board.path("score-at"), { percentile, ...ranking });
        return score === null ? "Nobody is ranked." : `It takes ${showScore(settings, score)}.`;
      },
    },
    {
      label: "Who has a score in a range",
      fields: h(
        "div",
        { class: "fields" },
        field("From", input("low")),
        field("To", input("high")),
      ),
      async answer({ low, high }) {
        /** @type {Page & { count: number }} */
        const { count, entries } = await scope.read(board.path("range"), {
          low: low || null,
          high: high || null,
          size: SHOWN,
          ...ranking,
        });
        return [
          `${plural(count, "player")}${count > SHOWN ? `. The first ${SHOWN}:` : "."}`,
          count > 0 && entryTable(settings, entries),
        ];
      },
    },
    {
      label: "How some players compare",
      fields: field(
        "Player ids",
        input("players", { required: true }),
        "With commas between them.",
      ),
      async answer(given) {
        const players = given.players
          .split(",")
          .map((it) => it.trim())
          .filter(Boolean);
        /** @type {Among} */
        const { entries, unranked } = await scope.read(board.path("among"), ranking, { players });
        return [
          entries.length > 0 && entryTable(settings, entries),
          unranked.length > 0 && `Unranked: ${unranked.join(", ")}`,
        ];
      },
    },
  ];
}
