// Sending a score by hand, and telling an empty board's owner how a game would.

import { ROOT } from "../../shared/api.js";
import { h } from "../../shared/dom.js";
import { action, ask, idempotencyHeader } from "../core/actions.js";
import { heldKey } from "../core/key.js";
import { place } from "../core/place.js";
import { write } from "../core/scope.js";
import { button, field, input, listOf, message, tick } from "../core/ui.js";
import { chosenPeriod, currentPeriods, instantInput, instantOf, kindLabel } from "./periods.js";
import { metadataOf, scoreFields, scoreOf, segmentFields, segmentsOf } from "./scores.js";
import { copy } from "./sharing.js";
import { stageField, stageOf } from "./stages.js";

/** @import { Accepted, Result } from "../../types.js" */
/** @import { Scope } from "../core/scope.js" */
/** @import { LiveBoard } from "./live.js" */

const OUTCOMES = {
  added: "Added",
  changed: "Changed",
  unchanged: "Taken, but their entry stays as it was",
  stale: "Ignored, as they have a later score",
  pending: "Held for review",
  accepted: "Accepted",
};

/** @param {Scope} scope @param {LiveBoard} board */
export function askForScore(scope, board) {
  const { settings, viewer } = board;
  const headers = settings.sorted_set ? {} : idempotencyHeader();
  const { found, label } = chosenPeriod(board);
  const remedy = viewer.isAdmin ? "give a time within it, and tick Backfill" : "ask an admin";
  const isOver = found?.current === false;
  const shown = place().screen === "player" ? place().player : null;
  ask(scope, () => ({
    title: "Add a score",
    text: "It counts as if the game had sent it. With no score, the player only joins.",
    fields: [
      h(
        "div",
        { class: "fields" },
        field("Player id", input("player", { required: true, value: shown })),
        field("Name", input("name")),
      ),
      stageField(settings, "Choose one"),
      scoreFields(settings, undefined, false),
      segmentFields(settings),
      h(
        "details",
        { open: isOver },
        h("summary", {}, "More"),
        h(
          "div",
          { class: "form" },
          isOver && h("p", { class: "warning" }, `${label} is over. To add to it, ${remedy}.`),
          field("Made at", instantInput("at"), "In your own time zone. Empty is now."),
          field("Metadata", input("metadata", { placeholder: '{"level": 3}' })),
          settings.history && tick("hold", "Hold for review"),
          viewer.isAdmin &&
            tick(
              "backfill",
              "Backfill",
              false,
              "Lets it reach a finished period or a closed board.",
            ),
        ),
      ),
    ],
    verb: "Send",
    async run(given) {
      const [player, score] = [given.player.trim(), scoreOf(settings, given)];
      const profile = {
        name: given.name.trim() || undefined,
        segments: segmentsOf(settings, given),
      };
      if (![score].flat().some(Boolean)) {
        await write("PUT", board.path("members", player), { body: profile });
        return `${player} is a member, and no score was sent`;
      }
      const more = {
        stage: stageOf(given),
        at: instantOf(given.at),
        metadata: metadataOf(given.metadata),
        hold: Boolean(given.hold) || undefined,
      };
      const call = {
        body: { player, score, ...profile, ...more },
        query: { backfill: given.backfill && true },
        headers,
      };
      /** @type {Result | Accepted} */
      const result = await write("POST", board.path("scores"), call);
      if (result.outcome === "accepted" || !result.entry) return OUTCOMES[result.outcome];
      const missed = more.at && !given.backfill ? missedKinds(board, result, more.at) : [];
      const refusal = ` It is not in the ${listOf(missed)} ranking of that time, which is over and needs Backfill.`;
      return `${placings(board, result, player, more.stage)}.${missed.length ? refusal : ""}`;
    },
  }));
}

/**
 * The placings among everyone, one for each period.
 * @param {Result} result @param {string} [stage]
 */
const ownPlacings = ({ rankings }, stage) =>
  rankings.filter((it) => !it.segment && (it.stage ?? undefined) === stage);

/**
 * What a score did in each period that took it.
 * @param {LiveBoard} board @param {Result} result @param {string} player @param {string} [stage]
 */
function placings(board, result, player, stage) {
  const own = ownPlacings(result, stage);
  const total = result.total_entry && `, and ${result.total_entry.rank.toLocaleString()} overall`;
  const sentences = own.map(({ period, outcome, rank }, index) => {
    const where = `${stage ? ` in ${stage}` : ""}${(!index && total) || ""}`;
    const standing = `${player} is number ${rank.toLocaleString()}${where}`;
    return `${chosenPeriod(board, period).label}: ${OUTCOMES[outcome].toLowerCase()}; ${standing}`;
  });
  return sentences.join(". ") || OUTCOMES[result.outcome];
}

/**
 * The kinds of period that were over for a dated score.
 * @param {LiveBoard} board @param {Result} result @param {string} at
 */
function missedKinds(board, { rankings }, at) {
  const reached = new Set(rankings.map((it) => it.period));
  if (reached.size >= board.settings.periods.length) return [];
  const kinds = board.periods.filter((it) => reached.has(it.id)).map((it) => it.kind);
  return currentPeriods(board)
    .filter((it) => !kinds.includes(it.kind) && Date.parse(it.starts_at ?? "") > Date.parse(at))
    .map((it) => kindLabel(it.kind).toLowerCase());
}

/** @param {Scope} scope @param {LiveBoard} board */
export function firstScore(scope, board) {
  const { columns, stages, segments, members_only: membersOnly } = board.settings;
  const sample = (/** @type {{ min_score?: string | null, max_score?: string | null }} */ own) => {
    const [low, high] = [
      own.min_score ?? board.settings.min_score,
      own.max_score ?? board.settings.max_score,
    ];
    return low && Number(low) > 100 ? low : high && Number(high) < 100 ? high : "100";
  };
  const score = columns.length ? `[${columns.map(sample).join(", ")}]` : sample({});
  const stage = stages ? `"stage": "${place().stage ?? stages[0]}", ` : "";
  const needsKey = Boolean(heldKey());
  const values = segments.map((name) => `"${name}": "example"`).join(", ");
  const groups = values && `, "segments": {${values}}`;
  /** @param {string} start @param {string[]} path @param {string} body */
  const curl = (start, path, body) =>
    [
      `${start} ${new URL(path.join("/"), ROOT)}`,
      ...(needsKey ? ['-H "Authorization: Bearer $RANKBOARD_KEY"'] : []),
      `-d '${body}'`,
    ].join(" \\\n  ");
  const body = `{"player": "ana", "name": "Ana", ${stage}"score": ${score}${groups}}`;
  const command = [
    ...(membersOnly ? [curl("curl -X PUT", board.path("members", "ana"), "{}")] : []),
    curl("curl", board.path("scores"), body),
  ].join("\n");
  const keyNote = needsKey ? " Set RANKBOARD_KEY to a write key or an admin key." : "";
  return message(
    "No scores yet",
    `Send the first from your game's server, and it appears here at once.${keyNote}`,
    [
      h("pre", {}, command),
      h(
        "div",
        { class: "actions" },
        action("Copy", () => copy(command)),
        button("Send one from here", () => askForScore(scope, board), { class: "primary" }),
      ),
    ],
  );
}
