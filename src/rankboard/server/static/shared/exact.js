// A JavaScript number holds 53 bits and a score has 64, so scores are kept as decimal strings.

const TOKEN = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
const SCORES = new Set(["score", "low", "high"]);

/** JSON.parse, with each score as a string of its digits. */
export function parse(json) {
  const quoted = json.replace(TOKEN, (token) => (token[0] === '"' ? token : `"${token}"`));
  return restore(JSON.parse(json), JSON.parse(quoted));
}

function restore(value, digits) {
  for (const [key, item] of Object.entries(value)) {
    if (SCORES.has(key) && typeof item === "number") value[key] = plain(digits[key]);
    else if (SCORES.has(key) && Array.isArray(item)) value[key] = digits[key].map(plain);
    else if (item && typeof item === "object" && key !== "metadata") restore(item, digits[key]);
  }
  return value;
}

/** The server writes the tiniest scores with an exponent: 1.5E-8 is 0.000000015. */
function plain(number) {
  const [, sign, first, rest = "", exponent] = number.match(/^(-?)(\d)\.?(\d+)?E-(\d+)$/i) ?? [];
  return exponent ? `${sign}0.${"0".repeat(exponent - 1)}${first}${rest}` : number;
}

/** For comparing the scores of one column, which all have the same decimals. */
export const units = (score) => BigInt(score.replace(".", ""));
