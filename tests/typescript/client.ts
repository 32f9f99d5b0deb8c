// A program as a user would write it. test_client.py makes `api.ts`, then compiles and runs this.

import createClient from "openapi-fetch";

import type { components, paths } from "./api.js";

type Shapes = components["schemas"];
type Submit = paths["/leaderboards/{board}/scores"]["post"];
type Submitted = Submit["responses"][200]["content"]["application/json"];

function same<T>(found: T, wanted: T): void {
  const [a, b] = [found, wanted].map((value) => JSON.stringify(value));
  if (a !== b) throw new Error(`found ${a}, wanted ${b}`);
}

function must<T>({ data, error }: { data?: T; error?: Shapes["Problem"] }): T {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

/** Each of a submit's four replies, told apart with no cast. */
function ranks(reply: Submitted): (number | "hidden" | undefined)[] {
  if ("results" in reply) {
    reply satisfies Shapes["Results"] | Shapes["AllAccepted"];
    return reply.results.map((each) => (each.outcome === "accepted" ? "hidden" : each.entry?.rank));
  }
  if (reply.outcome === "accepted") {
    // @ts-expect-error A blind board gives no entry.
    same(reply.entry, undefined);
    return ["hidden"];
  }
  return [reply.entry?.rank];
}

export async function main(baseUrl: string, adminKey: string, writeKey: string): Promise<void> {
  const client = (key: string) =>
    createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
  const [admin, game] = [client(adminKey), client(writeKey)];
  const params = { path: { board: "blitz" } };
  const submit = (body: Submit["requestBody"]["content"]["application/json"]) =>
    game.POST("/leaderboards/{board}/scores", { params, body });
  const change = (body: Shapes["SettingsChange"] | Shapes["Settings"]) =>
    admin.PATCH("/leaderboards/{board}/settings", { params, body });

  const settings = must(await game.PUT("/leaderboards/{board}", { params }));
  same<number>(settings.grace, 0);
  same<string | null>(settings.title, null);
  same(must(await change(settings)), settings);
  same(must(await change({ grace: null })), settings);

  const medals = await game.PUT("/leaderboards/{board}", {
    params: { path: { board: "medals" } },
    body: { columns: ["gold", { name: "time", order: "asc" }], min_score: "0" },
  });
  same(must(medals).columns, [{ name: "gold" }, { name: "time", order: "asc" }]);

  const metadata = { level: 3, moves: ["e4", { check: true }] };
  const list = [{ player: 7, score: "12", metadata }];
  same(ranks(must(await submit({ player: "ana", score: 10 }))), [1]);
  same(ranks(must(await submit(list))), [1]);

  const [best] = must(await game.GET("/leaderboards/{board}", { params })).entries;
  same<string>(best.player, "7");
  same(best.metadata?.level, 3);
  // @ts-expect-error An entry leaves out `exact` when it is true.
  same<boolean>(best.exact, undefined);
  // @ts-expect-error It leaves out a name that it does not have.
  same<string | null>(best.name, undefined);

  must(await change({ history: true, review_top: 1 }));
  same(ranks(must(await submit({ player: "ana", score: 99 }))), [undefined]);
  const [held] = must(await game.GET("/leaderboards/{board}/pending", { params })).attempts;
  const judged = await admin.POST("/leaderboards/{board}/attempts/{attempt}/void", {
    params: { path: { ...params.path, attempt: held.id } },
    body: { reason: "too good" },
  });
  same<"accepted" | "pending" | "void">(must(judged).state, "void");

  must(await change({ blind: true }));
  same(ranks(must(await submit({ player: "ana", score: 11 }))), ["hidden"]);
  same(ranks(must(await submit(list))), ["hidden"]);

  const { error } = await game.GET("/leaderboards/{board}", { params });
  same(error?.code === "board_blind", true);
  // @ts-expect-error A read never gives this error.
  same(error?.code === "board_closed", false);

  // What does not compile, the server refuses too.
  const refused = [
    // @ts-expect-error A score is required.
    await submit({ player: "ana" }),
    // @ts-expect-error There is no such field.
    await submit({ player: "ana", score: 1, colour: "red" }),
    // @ts-expect-error There is no such way to keep scores.
    await game.PUT("/leaderboards/{board}", { params, body: { keep: "worst" } }),
    // @ts-expect-error This setting is fixed.
    await change({ keep: "sum" } satisfies Shapes["SettingsChange"]),
  ];
  same(refused.map(({ response }) => response.status), [422, 422, 422, 409]);
}
