// A plain sorted set refuses idempotency keys, so nothing that may have reached it is repeated.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  admin, client, dropped, network, newBoard, passed, refusing, replyLost, scoresOn, token,
} from "./support.js";

test("each score is sent at most once, and waits if it surely was not written", async () => {
  const name = await newBoard({ keep: "sum", sorted_set: "plain" }, "plain");
  const options = { token: token("ana"), storage: {} };
  const [boards, otherTab] = [client(options), client(options)];
  const board = boards.get(name);
  try {
    assert.equal((await board.submit(1)).entry?.score, "1");
    network.faults = [passed, replyLost];
    await assert.rejects(board.submit(10), { code: "outcome_unknown" });
    network.faults = [passed, replyLost];
    const keyed = admin.get(name).submit(100, { player: "ana" });
    await assert.rejects(keyed, { code: "outcome_unknown" });

    network.faults = [passed, refusing(503, "overloaded")];
    network.usual = dropped;
    assert.equal((await board.submit(1000)).outcome, "queued");
    assert.equal((await board.submit(10_000)).outcome, "queued");
    network.usual = passed;
    await Promise.all([boards.flush(), otherTab.flush()]);
    assert.deepEqual(await scoresOn(name), { ana: "11111" });
  } finally {
    await admin.request("DELETE", ["leaderboards", name, "players", "ana"]);
    await admin.request("DELETE", ["leaderboards", name]);
  }
});
