// The URL decides the table's attributes, and each view that the table gets redraws the rest.

import "../rankboard.js";
import { boardPath } from "../shared/api.js";
import { byId, setAttributes, setText } from "../shared/dom.js";
import { paced } from "../shared/paced.js";
import "./actions.js";
import { listed, loadBoards, markBoard } from "./boards.js";
import { BUCKETS, showHistogram } from "./histogram.js";
import { PAGE_SIZE, showPager } from "./pager.js";
import { clearPickers, showPickers } from "./pickers.js";
import { linkTo, place, ranking } from "./place.js";
import { clearPlayer, offerPlayers, showPercentile } from "./player.js";
import { get, identify, orNothing, token } from "./session.js";
import { clearSummary, showSummary } from "./summary.js";

const CONNECTION = { connecting: "Connecting…", live: "Live", reconnecting: "Reconnecting…" };
const LIST_MILLISECONDS = 10_000;

const table = byId("table");
let before = {};
let missing = false;

function render() {
  const now = place();
  const { board, page, player } = now;
  if (board !== before.board) clearBoard();
  if (board !== before.board || player !== before.player) clearPlayer();
  before = now;
  byId("board").hidden = !board;
  if (board) byId("notice").hidden = true;
  else refreshList();
  markBoard();
  const shared = { player, token: token(), ...ranking() };
  setAttributes(table, { board, page, top: PAGE_SIZE, ...shared });
  setAttributes(byId("neighbours"), { board: player && board, ...shared });
}

function clearBoard() {
  const { board } = place();
  clearSummary(listed(board)?.settings.title ?? board ?? "Boards");
  clearPickers();
  byId("details").hidden = byId("pager").hidden = byId("distribution").hidden = true;
}

const refreshList = paced(async () => {
  try {
    await identify();
    const [first] = await loadBoards();
    if (missing && listed(place().board)) {
      // The table gave up on a board that has since been created.
      table.removeAttribute("board");
      render();
    }
    if (place().board) return;
    if (first) location.replace(linkTo({ board: first.name }));
    else if (["admin", "write"].includes(document.body.dataset.role)) {
      notify("No boards yet", "Create one here, from the command line or over HTTP.");
    } else notify("No public boards", "Sign in to see private boards, or to create one.");
  } catch (error) {
    orNothing(error);
    if (!place().board) notify("Cannot list the boards", `${error.message}. Trying again…`);
  }
}, 100);

function notify(heading, text) {
  setText(byId("notice-heading"), heading);
  setText(byId("notice-text"), text);
  byId("notice").hidden = false;
}

const refreshDetails = paced(async ({ view, settings }, hash) => {
  const current = () => hash === location.hash;
  if (!current()) return;
  const { board, player } = place();
  const [spread, standing] = await Promise.all([
    get(boardPath(board, "distribution"), { buckets: BUCKETS, ...ranking() }).catch(orNothing),
    view.around.length > 0 &&
      get(boardPath(board, "players", player), { around: 0, ...ranking() }).catch(orNothing),
  ]);
  if (!current()) return;
  if (standing) showPercentile(standing.percentile);
  if (spread) showHistogram(spread.buckets, settings, standing?.entry);
}, 400);

table.addEventListener("rankboard-view", ({ detail }) => {
  const { view, settings, entries } = detail;
  // The list is read again and again, so it has a new title or closing time first.
  showSummary(view, listed(view.board)?.settings ?? settings);
  showPickers(detail);
  showPager(view);
  offerPlayers(entries);
  byId("details").hidden = view.hidden || !(view.total || place().player);
  if (!view.hidden) refreshDetails(detail, location.hash);
});

table.addEventListener("rankboard-state", ({ detail: { state, error } }) => {
  byId("connection").dataset.state = state;
  setText(byId("connection"), CONNECTION[state] ?? "");
  byId("remedies").hidden = !error || error.passing;
  missing = error?.code === "board_not_found";
  if (state !== "error") return;
  const { board, ...filters } = place();
  const refused = [401, 403].includes(error.status);
  byId("remedies").querySelector("[data-opens]").hidden = !refused;
  byId("reset").hidden = refused || !Object.values(filters).some(Boolean);
  clearBoard();
  refreshList();
});

byId("reset").addEventListener("click", () => (location.hash = linkTo({ board: place().board })));
byId("skip").addEventListener("click", () => byId("title").focus());
addEventListener("hashchange", render);
addEventListener("keychange", render);
addEventListener("keychange", refreshList);
addEventListener("boardschange", refreshList);
setInterval(() => document.hidden || refreshList(), LIST_MILLISECONDS);

render();
refreshList();
