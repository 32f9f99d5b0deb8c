// A real server, and a network between it and the client that the tests can spoil.

import { createHmac, randomUUID } from "node:crypto";
import { afterEach } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { type Boards, type Options, type Settled, connect } from "rankboard";

export const { SERVER = "", RANKBOARD_ADMIN_KEY = "", RANKBOARD_TOKEN_SECRET = "" } = process.env;
export const [HOUR, DAY] = [3_600_000, 86_400_000];
export const admin = connect(SERVER, { key: RANKBOARD_ADMIN_KEY });

/** Stands in for one request. `pass` sends it to the server. */
type Fault = (pass: () => Promise<Response>) => Promise<Response>;

export const dropped: Fault = () => Promise.reject(new TypeError("fetch failed"));
export const passed: Fault = (pass) => pass();
export const replyLost: Fault = (pass) => pass().then(() => dropped(pass));
export const answering = (status: number, body: string, headers = {}): Fault =>
  async () => new Response(body, { status, headers });
export const refusing = (status: number, code: string, headers = {}) =>
  answering(status, JSON.stringify({ code, detail: "why" }), headers);

/** Each request takes the next of `faults`, or else meets the `usual` one. */
export const network = { faults: [] as Fault[], usual: passed, seen: [] as Request[] };

const realFetch = fetch;
globalThis.fetch = (url, options) => {
  network.seen.push(new Request(url, options));
  return (network.faults.shift() ?? network.usual)(() => realFetch(url, options));
};

const realNow = Date.now;
let skipped = 0;
Date.now = () => realNow() + skipped;

const opened: Boards[] = [];

afterEach(() => {
  for (const boards of opened.splice(0)) boards.close();
  Object.assign(network, { faults: [], usual: passed, seen: [] });
  Reflect.deleteProperty(globalThis, "navigator");
  skipped = 0;
});

/** A client that is closed after the test, with a list of what its `onSettled` was told. */
export function client(options: Options = {}) {
  const settled: Settled[] = [];
  const boards = connect(SERVER, { onSettled: (each) => settled.push(each), ...options });
  opened.push(boards);
  return Object.assign(boards, { settled });
}

/** Makes a board that takes players' scores, and gives its name. */
export async function newBoard(settings = {}, name: string = randomUUID()) {
  const body = { player_writes: true, ...settings };
  await admin.request("PUT", ["leaderboards", name], { body });
  return name;
}

export async function scoresOn(name: string) {
  const { entries } = await admin.get(name).top(100);
  return Object.fromEntries(entries.map(({ player, score }) => [player, score]));
}

export function token(sub: string, seconds = 600, claims = {}) {
  const signed = [{ alg: "HS256" }, { sub, exp: Date.now() / 1000 + seconds, ...claims }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = createHmac("sha256", RANKBOARD_TOKEN_SECRET).update(signed);
  return `${signed}.${signature.digest("base64url")}`;
}

/** Moves the client's clock on. The server's stays. */
export function skip(milliseconds: number) {
  skipped += milliseconds;
}

export async function until(condition: () => unknown) {
  for (let waits = 0; !(await condition()); waits++) {
    if (waits > 2000) throw new Error(`still not true: ${condition}`);
    await sleep(10);
  }
}
