// A board's heading, its counts and its countdown.

import { byId, h, setText } from "../shared/dom.js";
import { showCount, showSpan } from "../shared/format.js";

const ORDER = { desc: "Highest wins", asc: "Lowest wins" };
const KEEP = { best: "Best score counts", latest: "Latest score counts", sum: "Scores add up" };

let deadline = null;

export function tagsOf(status, settings) {
  return [
    { upcoming: "Upcoming", closed: "Closed" }[status],
    settings.private && "Private",
    settings.blind && status !== "closed" && "Blind",
  ].filter(Boolean);
}

export function clearSummary(title) {
  showTitle(title);
  for (const id of ["tags", "rules"]) byId(id).replaceChildren();
  byId("stats").hidden = byId("actions").hidden = true;
}

export function showSummary(view, settings) {
  const order = settings.columns[0]?.order ?? settings.order;
  showTitle(settings.title ?? view.board);
  const rules = [settings.title && view.board, ORDER[order], KEEP[settings.keep]];
  setText(byId("rules"), rules.filter(Boolean).join(" · "));
  const tags = [...tagsOf(view.status, settings), ...(view.final ? ["Final"] : [])];
  byId("tags").replaceChildren(...tags.map((tag) => h("span", { class: "tag" }, tag)));

  const count = (number, sign = "") => (number === null ? "–" : sign + showCount(number));
  setText(byId("total"), count(view.total));
  setText(byId("members"), count(view.members, view.members_exact ? "" : "≈"));
  setText(byId("attempts"), count(view.attempts));
  deadline = nextDeadline(view, settings);
  tick();
  byId("stats").hidden = byId("actions").hidden = false;
}

function showTitle(title) {
  setText(byId("title"), title);
  document.title = `${title} · rankboard`;
}

function nextDeadline(view, settings) {
  if (view.status === "upcoming") return { label: "Opens in", at: settings.opens_at };
  if (view.status === "closed") return { label: "Status", text: "Closed" };
  if (view.final) return { label: "Status", text: "Ended" };
  if (view.next_reset) return { label: "Next reset", at: view.next_reset };
  if (settings.closes_at) return { label: "Closes in", at: settings.closes_at };
  return { label: "Next reset", text: "Never" };
}

function tick() {
  if (!deadline) return;
  const { label, at, text } = deadline;
  setText(byId("countdown-label"), label);
  setText(byId("countdown"), at ? showSpan(Date.parse(at) - Date.now(), 3) : (text ?? "–"));
  byId("countdown").title = at ? new Date(at).toLocaleString() : "";
}

setInterval(tick, 1000);
