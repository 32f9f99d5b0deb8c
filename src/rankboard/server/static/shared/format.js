// Scores, counts and times as people read them.

const NUMBER = new Intl.NumberFormat();
const POINT = NUMBER.formatToParts(0.5).find((part) => part.type === "decimal").value;
const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

const pad = (number) => String(number).padStart(2, "0");

export const showCount = (count) => NUMBER.format(count);

/** Every digit of one column's score. A time is written as the model's `show_number` writes it. */
export function showNumber(number, format) {
  const [, sign, digits, fraction] = number.match(/^(-?)(\d+)\.?(\d*)$/);
  const whole = BigInt(digits);
  if (format !== "time") return sign + NUMBER.format(whole) + (fraction && POINT + fraction);
  const [hours, minutes, seconds] = [whole / 3600n, (whole / 60n) % 60n, pad(whole % 60n)];
  const clock = hours ? `${hours}:${pad(minutes)}:${seconds}` : `${minutes}:${seconds}`;
  return sign + clock + (fraction && `.${fraction}`);
}

/** A board's columns, with its own format filled in. */
export function columnsOf({ columns, format }) {
  const all = columns.length ? columns : [{ name: format === "time" ? "Time" : "Score" }];
  return all.map((column) => ({ format, ...column }));
}

/** Such as "2d 04h 10m": the largest few units of a span of time. */
export function showSpan(milliseconds, parts) {
  let left = Math.max(0, Math.floor(milliseconds / 1000));
  const shown = [];
  for (const [unit, size] of UNITS) {
    const count = Math.floor(left / size);
    left %= size;
    if (shown.length) shown.push(pad(count) + unit);
    else if (count || size === 1) shown.push(count + unit);
  }
  return shown.slice(0, parts).join(" ");
}

export function showAge(instant) {
  const age = Date.now() - Date.parse(instant);
  return age < 60_000 ? "just now" : `${showSpan(age, 1)} ago`;
}
