// What is on show lives in the URL's fragment, so that it can be linked to and Back works.

const NAMES = ["board", "period", "segment", "page", "player"];

export function place() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(NAMES.map((name) => [name, given.get(name) || null]));
}

export function linkTo(where) {
  return `#${new URLSearchParams(Object.entries(where).filter(([, value]) => value))}`;
}

export function go(changes) {
  location.hash = linkTo({ ...place(), ...changes });
}

/** The query that picks the ranking on show. */
export function ranking() {
  const { period, segment } = place();
  return { period, segment };
}
