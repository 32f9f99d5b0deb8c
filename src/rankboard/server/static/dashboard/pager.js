// Moving between pages.

import { byId, setText } from "../shared/dom.js";
import { showCount } from "../shared/format.js";
import { onSubmit } from "./dialog.js";
import { go, place } from "./place.js";

export const PAGE_SIZE = 15;

const pager = byId("pager");
const field = pager.elements.page;
let last = 1;

const current = () => Number(place().page ?? 1);

function turnTo(number) {
  const page = Math.max(1, Math.min(number, last));
  field.value = page;
  go({ page: page > 1 && page });
}

export function turnToPosition(position) {
  turnTo(Math.floor(position / PAGE_SIZE) + 1);
}

export function showPager({ total, hidden }) {
  const page = current();
  const [from, to] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total)];
  last = Math.max(1, Math.ceil(total / PAGE_SIZE));
  pager.hidden = hidden || (last === 1 && page === 1);
  setText(byId("range"), from > to ? "" : `${showCount(from)}–${showCount(to)}`);
  setText(byId("pages"), `of ${showCount(last)}`);
  if (document.activeElement !== field) field.value = page;
  // Not `disabled`, which would drop the keyboard's focus at either end.
  byId("previous").ariaDisabled = page <= 1;
  byId("next").ariaDisabled = page >= last;
}

byId("previous").addEventListener("click", () => turnTo(current() - 1));
byId("next").addEventListener("click", () => turnTo(current() + 1));
onSubmit(pager, () => turnTo(field.valueAsNumber));
