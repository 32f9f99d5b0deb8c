// The key, which lasts as long as the tab.

import { ROOT } from "../../shared/api.js";
import { announce } from "./topics.js";

const STORED_AS = `rankboard key for ${ROOT.pathname}`;

let held = stored((storage) => storage.getItem(STORED_AS)) ?? null;
let note = "";

export const heldKey = () => held;
export const whyKeyChanged = () => note;

/** @param {string | null} key @param {string} [why] If it was not the person's own doing. */
export function useKey(key, why = "") {
  [held, note] = [key, why];
  stored((storage) => (key ? storage.setItem(STORED_AS, key) : storage.removeItem(STORED_AS)));
  announce("state");
}

/**
 * A browser that blocks cookies blocks storage too. There the key lasts until a reload.
 * @template R @param {(storage: Storage) => R} action
 */
function stored(action) {
  try {
    return action(sessionStorage);
  } catch {
    return undefined;
  }
}
