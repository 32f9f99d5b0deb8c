// rankboard orders equal scores by who reached them first. This puts that into words.

/** @typedef {{ name: string, score: string, at: string }} Entry */

const names = new Intl.ListFormat("en-GB");

/**
 * Gives "Ana and Bo tied on 560. Ana got there first, by 3 seconds." for each shared score.
 * @param {Entry[]} entries best first
 */
export function explainTies(entries) {
  return [...new Set(entries.map((entry) => entry.score))].flatMap((score) => {
    const tied = entries.filter((entry) => entry.score === score);
    const [first, second] = tied;
    if (!second) return [];
    const who = names.format(tied.map((entry) => entry.name));
    return `${who} tied on ${score}. ${first.name} got there first, by ${lead(first, second)}.`;
  });
}

/**
 * @param {Entry} first
 * @param {Entry} second
 */
function lead(first, second) {
  const seconds = Math.floor((Date.parse(second.at) - Date.parse(first.at)) / 1000);
  if (seconds < 1) return "less than a second";
  const [unit, amount] = seconds < 120 ? ["second", seconds] : ["minute", Math.floor(seconds / 60)];
  return amount.toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}
