// The list of boards.

import { byId, h, setAttributes } from "../shared/dom.js";
import { onSubmit } from "./dialog.js";
import { linkTo, place } from "./place.js";
import { get } from "./session.js";
import { tagsOf } from "./summary.js";

const FILTER_FROM = 9;

const filter = byId("board-filter");
let boards = [];
let pages = 1;

export const listed = (name) => boards.find((board) => board.name === name);

export async function loadBoards() {
  const found = [];
  let cursor = null;
  for (let page = 0; page < pages && (cursor || !page); page++) {
    const reply = await get("leaderboards", { cursor });
    found.push(...reply.boards);
    cursor = reply.next;
  }
  byId("more-boards").hidden = !cursor;
  if (JSON.stringify(found) !== JSON.stringify(boards)) {
    boards = found;
    draw();
  }
  return boards;
}

export function markBoard() {
  const { board } = place();
  for (const link of byId("boards").querySelectorAll("a")) {
    setAttributes(link, { "aria-current": link.dataset.board === board && "page" });
  }
}

function matching() {
  const text = filter.elements.text.value.trim().toLowerCase();
  return boards.filter((b) => `${b.name}\n${b.settings.title ?? ""}`.toLowerCase().includes(text));
}

function draw() {
  const focused = document.activeElement.dataset.board;
  const links = matching().map(({ name, status, settings }) => {
    const notes = [settings.title && name, ...tagsOf(status, settings)].filter(Boolean);
    return h("a", { href: linkTo({ board: name }), "data-board": name },
      h("bdi", {}, settings.title ?? name),
      h("small", {}, notes.join(" · ")),
    );
  });
  byId("boards").replaceChildren(...links.map((link) => h("li", {}, link)));
  links.find((link) => link.dataset.board === focused)?.focus();
  filter.hidden = boards.length < FILTER_FROM && !filter.elements.text.value;
  markBoard();
}

filter.addEventListener("input", draw);

// A whole name opens its board, even one that is far down the list and not loaded.
onSubmit(filter, (fields) => {
  const text = fields.get("text").trim();
  location.hash = linkTo({ board: (listed(text) ?? matching()[0])?.name ?? text });
});

byId("more-boards").addEventListener("click", () => {
  pages += 1;
  dispatchEvent(new Event("boardschange"));
});
