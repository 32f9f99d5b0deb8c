// Moving between pages.

import { h, setText } from "../../shared/dom.js";
import { showCount } from "../../shared/format.js";
import { go, place } from "../core/place.js";
import { input } from "../core/ui.js";

/** @import { Scope } from "../core/scope.js" */

export const PAGE_SIZE = 15;

/** What the address calls the page that holds a position. @param {number} position */
export const pageOf = (position) =>
  position < PAGE_SIZE ? null : String(Math.floor(position / PAGE_SIZE) + 1);

/** @param {Scope} scope @param {() => number | null} totalOf Null while it is not known. */
export function pager(scope, totalOf) {
  const current = () => Number(place().page ?? 1);
  const last = () => Math.max(1, Math.ceil((totalOf() ?? 0) / PAGE_SIZE));
  const number = input("page", { type: "number", min: 1, required: true, "aria-label": "Page" });
  const [range, pages] = [h("span", { class: "range" }), h("span")];
  const arrow = (
    /** @type {string} */ label,
    /** @type {string} */ sign,
    /** @type {number} */ step,
  ) =>
    h(
      "button",
      { type: "button", "aria-label": label, onclick: () => turnTo(current() + step) },
      sign,
    );
  const [previous, next] = [arrow("Previous page", "‹", -1), arrow("Next page", "›", 1)];
  const onsubmit = (/** @type {Event} */ event) => (
    event.preventDefault(),
    turnTo(number.valueAsNumber)
  );
  const form = h(
    "form",
    { class: "pager", "aria-label": "Pages", onsubmit },
    range,
    previous,
    number,
    pages,
    next,
  );

  /** @param {number} wanted */
  function turnTo(wanted) {
    const page = Math.max(1, Math.min(wanted, last()));
    number.value = String(page);
    go({ page: pageOf((page - 1) * PAGE_SIZE) });
  }

  // Any move, such as Back, replaces a number that was typed. A new total does not.
  let address = "";
  scope.follow(() => {
    const [page, total] = [current(), totalOf()];
    const [from, to] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total ?? 0)];
    form.hidden = total === null || (last() === 1 && page === 1);
    setText(range, from > to ? "" : `${showCount(from)}–${showCount(to)}`);
    setText(pages, `of ${showCount(last())}`);
    if (location.hash !== address) number.value = String(page);
    address = location.hash;
    // Not `disabled`, which would drop the keyboard's focus at either end.
    previous.ariaDisabled = page <= 1;
    next.ariaDisabled = page >= last();
  });
  // A phone's number pad may have no Enter.
  number.addEventListener("change", () => turnTo(number.valueAsNumber || current()));
  return form;
}
