// The server that these files came from, wherever it is mounted.

import { connect } from "../client.js";

export const ROOT = new URL("../../", import.meta.url);

/** A client that sends this key or token as it is, or none. @param {string | null} [key] */
export const server = (key) => connect(ROOT, { key });

/** @param {string[]} parts */
export const boardPath = (...parts) => ["leaderboards", ...parts];
