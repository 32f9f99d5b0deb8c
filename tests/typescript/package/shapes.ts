// This compiles only while each verb's reply has exactly the type that the OpenAPI document gives
// its route, but for scores being strings. If it fails, mend clients/javascript/types.d.ts.

import type { Board, Boards, Queued } from "rankboard";

import type { components, paths } from "./api.js";

type ScoreField = "score" | "min_score" | "max_score";
type Digits<T> = T extends number ? string : T extends number[] ? string[] : T;
type WithStrings<T> = T extends object
  ? { [K in keyof T]: K extends ScoreField ? Digits<T[K]> : WithStrings<T[K]> }
  : T;

/** Spells out intersections and optional fields, which assignment alone would let differ. */
type Spelled<T> = T extends (infer Item)[]
  ? Spelled<Item>[]
  : T extends object
    ? { [K in keyof T]-?: [Spelled<T[K]>] }
    : T;
type Same<A, B> = [Spelled<A>, Spelled<B>] extends [Spelled<B>, Spelled<A>] ? true : false;

type Reply<Verb extends (...given: never[]) => unknown> = NonNullable<Awaited<ReturnType<Verb>>>;
interface Json<Body> { content: { "application/json": Body } }
type Served<Path extends keyof paths, Method extends "get" | "post" = "get"> =
  paths[Path][Method] extends { responses: { 200: Json<infer Body> } }
    ? WithStrings<Body>
    : never;
type Shape<Name extends keyof components["schemas"]> = WithStrings<components["schemas"][Name]>;
type Gives<Verb extends Exclude<keyof Board, "name">, Body> = Same<Reply<Board[Verb]>, Body>;
type Submitted = Exclude<Reply<Board["submit"]>, Queued>;

true satisfies Same<Exclude<Submitted, { outcome: "accepted" }>, Shape<"Result">>;
true satisfies Same<Omit<Extract<Submitted, { outcome: "accepted" }>, "entry">, Shape<"Accepted">>;
true satisfies Gives<"top", Served<"/leaderboards/{board}">>;
true satisfies Gives<"page", Served<"/leaderboards/{board}">>;
true satisfies Gives<"around", Served<"/leaderboards/{board}/players/{player}">>;
true satisfies Gives<"among", Served<"/leaderboards/{board}/among", "post">>;
true satisfies Gives<"search", Served<"/leaderboards/{board}/search">>;
true satisfies Gives<"league", Served<"/leaderboards/{board}/players/{player}/league">>;
true satisfies Gives<"teams", Served<"/leaderboards/{board}/teams">>;
true satisfies Gives<"team", Served<"/leaderboards/{board}/teams/{team}">>;
true satisfies Gives<"history", Served<"/leaderboards/{board}/players/{player}/history">>;
true satisfies Gives<"settings", Served<"/leaderboards/{board}/settings">>;
true satisfies Gives<"view", Served<"/leaderboards/{board}/view">>;
true satisfies Same<Reply<Boards["summary"]>, Served<"/summary">>;

// The comparison notices one optional field, however deep, and one more value.
false satisfies Same<{ list: { a: 1 }[] }, { list: { a: 1; b?: 1 }[] }>;
false satisfies Same<{ a: 1 }, { a?: 1 }>;
false satisfies Same<{ a: 1 }, { a: 1 | null }>;
