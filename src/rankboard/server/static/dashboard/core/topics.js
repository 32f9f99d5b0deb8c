// How parts of the page hear of changes, without knowing of each other.

/**
 * - `state`: the address, the key or what is known of the board has changed.
 * - `live`: the server says that the board has changed.
 * - `edit`: this page has tried to change something, or the board's settings are new.
 * @typedef {"state" | "live" | "edit"} Topic
 */

export const topics = new EventTarget();

/** @param {Topic} topic */
export function announce(topic) {
  topics.dispatchEvent(new Event(topic));
}
