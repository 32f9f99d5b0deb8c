// Calls to the server that these files came from, wherever it is mounted.

import { parse } from "./exact.js";

export const ROOT = new URL("../../", import.meta.url);

/** The server's problem document, as an error. Status 0 means that there was no reply. */
export class Problem extends Error {
  constructor({ status = 0, code = "unreachable", detail = "the server cannot be reached" } = {}) {
    super(detail[0].toUpperCase() + detail.slice(1));
    Object.assign(this, { status, code });
  }

  /** Whether the same call may succeed later. */
  get passing() {
    return [0, 408, 429].includes(this.status) || this.status >= 500;
  }
}

export const boardPath = (...parts) => ["leaderboards", ...parts].map(encodeURIComponent).join("/");

function address(path, query = {}) {
  const url = new URL(path, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url;
}

// Headers and btoa both take bytes, one to a character.
const bytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** A successful response, or else a Problem. */
export async function send(path, { method, query, body, token } = {}) {
  const headers = token ? { authorization: `Bearer ${bytes(token)}` } : {};
  const options = { method, headers, body: body && JSON.stringify(body) };
  const response = await fetch(address(path, query), options).catch(unreachable);
  if (response.ok) return response;
  const { status } = response;
  const stated = await response.json().catch(() => null); // a proxy's error page is not JSON
  throw new Problem({ status, detail: `the server answered ${status}`, ...stated });
}

export async function read(path, options) {
  return parse(await (await send(path, options)).text().catch(unreachable));
}

function unreachable() {
  throw new Problem();
}

/** The token rides as a subprotocol, since a socket takes no headers and URLs get logged. */
export function openSocket(path, { query, token }) {
  const url = address(path, query);
  url.protocol = url.protocol.replace("http", "ws");
  const protocols = ["rankboard"];
  if (token) {
    const encoded = btoa(bytes(token)).replace(/[+/=]/g, (c) => ({ "+": "-", "/": "_" })[c] ?? "");
    protocols.push(`bearer.${encoded}`);
  }
  return new WebSocket(url, protocols);
}
