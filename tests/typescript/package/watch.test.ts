// Watching by server-sent events, as Node 20 does. tests/browser has the WebSocket.

import assert from "node:assert/strict";
import { test } from "node:test";

import type { Board, RankboardError, View } from "rankboard";

import { admin, client, dropped, network, newBoard, token, until } from "./support.js";

Reflect.deleteProperty(globalThis, "WebSocket");

function watching(board: Board) {
  const [views, errors] = [[] as View[], [] as RankboardError[]];
  const stop = board.watch((view) => views.push(view), { top: 1, onError: (e) => errors.push(e) });
  return { views, errors, stop, best: () => views.at(-1)?.top[0]?.score };
}

test("views arrive exact until the watch is stopped", async () => {
  const board = admin.get(await newBoard());
  const [stopped, running] = [watching(board), watching(client().get(board.name))];
  await board.submit(2n ** 62n + 1n, { player: "ana" });
  await until(() => stopped.best() === "4611686018427387905");
  stopped.stop();
  await board.submit(2n ** 62n + 2n, { player: "bo" });
  await until(() => running.best() === "4611686018427387906");
  assert.deepEqual([stopped.best(), stopped.errors], ["4611686018427387905", []]);
});

test("a watch comes back after a break, and ends at a lasting error", async () => {
  const name = await newBoard();
  await admin.get(name).submit(1, { player: "ana" });
  const cut = new AbortController();
  network.faults = [
    dropped,
    async (pass) => {
      const { body } = await pass();
      return new Response(body?.pipeThrough(new TransformStream(), { signal: cut.signal }));
    },
  ];
  const { errors, best } = watching(client().get(name));
  await until(() => best() === "1");
  cut.abort();
  await admin.get(name).submit(2, { player: "ana" });
  await until(() => best() === "2");
  await admin.request("DELETE", ["leaderboards", name]);
  await until(() => errors.length === 3);
  const codes = errors.map(({ code }) => code);
  assert.deepEqual(codes, ["unreachable", "unreachable", "board_not_found"]);
});

test("a watch outlives a token that can be replaced, and no other", async () => {
  const name = await newBoard({ private: true });
  const lasting = (seconds: number) => token("ana", seconds, { boards: [name] });
  const renewed = watching(client({ token: (refused) => lasting(refused ? 600 : 1) }).get(name));
  const hopeless = watching(client({ token: () => lasting(-60 - Math.random()) }).get(name));
  await until(() => network.seen.filter(({ url }) => url.includes("/events")).length === 4);
  await admin.get(name).submit(7, { player: "ana" });
  await until(() => renewed.best() === "7" && hopeless.errors.length);
  assert.deepEqual([renewed.errors, hopeless.errors[0].code], [[], "unauthorized"]);
});
