// How the scores are spread, with the chosen player's bucket marked.

import { byId, h, setText } from "../shared/dom.js";
import { columnsOf, showCount, showNumber } from "../shared/format.js";

export const BUCKETS = 28;

const bars = byId("bars");

/** For comparing the scores of one column, which all have the same decimals. */
const units = (score) => BigInt(score.replace(".", ""));

export function showHistogram(buckets, settings, entry) {
  byId("distribution").hidden = !buckets.length;
  if (!buckets.length) return;
  const [column] = columnsOf(settings);
  const show = (number) => showNumber(number, column.format);
  const score = entry && units([entry.score].flat()[0]);
  const tallest = Math.max(...buckets.map((bucket) => bucket.count));

  while (bars.children.length > buckets.length) bars.lastChild.remove();
  while (bars.children.length < buckets.length) bars.append(h("div", {}, h("i")));
  buckets.forEach(({ low, high, count }, index) => {
    const bar = bars.children[index];
    const span = low === high ? show(low) : `${show(low)} to ${show(high)}`;
    bar.dataset.says = `${span}: ${showCount(count)} ${count === 1 ? "player" : "players"}`;
    bar.classList.toggle("marked", Boolean(entry) && units(low) <= score && score <= units(high));
    // A lone player among thousands still gets a bar that can be seen.
    bar.firstChild.style.height = count ? `max(2px, ${(100 * count) / tallest}%)` : "0";
  });

  const [lowest, highest] = [show(buckets[0].low), show(buckets.at(-1).high)];
  setText(byId("lowest"), lowest);
  setText(byId("highest"), highest);
  bars.ariaLabel = `${column.name}: a histogram from ${lowest} to ${highest}`;
  readOut();
}

function readOut() {
  const bar = bars.querySelector(":scope > :hover") ?? bars.querySelector(".marked");
  setText(byId("readout"), bar?.dataset.says ?? "");
}

bars.addEventListener("pointerover", readOut);
bars.addEventListener("pointerleave", readOut);
