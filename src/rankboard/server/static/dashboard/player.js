// Finding a player, and showing where they stand.

import { boardPath } from "../shared/api.js";
import { byId, h, setText } from "../shared/dom.js";
import { showCount } from "../shared/format.js";
import { onSubmit } from "./dialog.js";
import { turnToPosition } from "./pager.js";
import { go, place, ranking } from "./place.js";
import { get } from "./session.js";

const PERCENT = new Intl.NumberFormat([], { minimumFractionDigits: 1 });
const HINT = "Or pick a row, to see that player's rank, percentile and neighbours.";

const field = byId("search").elements.player;
let onShow = [];
let entry = null;

/** The entry in the panel. */
export const chosen = () => entry;

export function offerPlayers(entries) {
  onShow = entries;
}

export function clearPlayer() {
  field.value = place().player ?? "";
  entry = null;
  byId("standing").hidden = true;
  setText(byId("player-percentile"), "–");
  setText(byId("player-hint"), field.value ? "" : HINT);
}

export function showPercentile(percentile) {
  // Rounded down, since nobody is ahead of all 100%.
  setText(byId("player-percentile"), PERCENT.format(Math.floor(percentile * 10) / 10));
}

function showPlayer({ around, total }) {
  const { player } = place();
  entry = around.find((each) => each.player === player) ?? null;
  byId("standing").hidden = !entry;
  setText(byId("player-hint"), entry ? "" : `Nobody with the id “${player}” is in this ranking.`);
  if (!entry) return;
  setText(byId("player-name"), entry.name || player);
  setText(byId("player-id"), entry.name ? player : "");
  setText(byId("player-rank"), showCount(entry.rank));
  setText(byId("player-total"), `of ${showCount(total)}`);
}

/** The server knows players by id. Failing that, the text may be a name that is on show. */
async function search(text) {
  if (!text) return go({ player: null });
  const query = { top: 0, player: text, around: 0, ...ranking() };
  try {
    const { around } = await get(boardPath(place().board, "view"), query);
    const named = onShow.find(({ name }) => name?.toLowerCase() === text.toLowerCase());
    go({ player: around.length || !named ? text : named.player });
  } catch (error) {
    field.setCustomValidity(error.message);
    field.reportValidity();
  }
}

onSubmit(byId("search"), () => search(field.value));
field.addEventListener("input", (event) => {
  field.setCustomValidity("");
  // Clearing the field or picking a suggestion needs no Enter.
  const picked = (event.inputType ?? "insertReplacementText") === "insertReplacementText";
  if (picked || !field.value) search(field.value);
});
field.addEventListener("focus", () => {
  const options = onShow.map(({ player, name }) => h("option", { value: player, label: name }));
  byId("names").replaceChildren(...options);
});
byId("neighbours").addEventListener("rankboard-view", ({ detail }) => showPlayer(detail.view));
byId("locate").addEventListener("click", () => {
  turnToPosition(entry.position);
  byId("table").scrollIntoView({ block: "nearest" });
});
addEventListener("rankboard-select", ({ detail }) => {
  go(detail);
  field.scrollIntoView({ block: "nearest" });
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  field.focus();
  field.select();
});
