// What the client takes and gives. Replies have the server's own fields, with scores as strings.

import type { RankboardError } from "./client.js";

export { Board, Boards, RankboardError, connect } from "./client.js";

// What it takes

/** Give at most one of `guest`, `token` and `key`. With none, the caller is a stranger. */
export interface Options {
  /** Sign in as a guest when first needed, and stay that guest. */
  guest?: boolean;
  /** A player's token, or a function that gives the present one. `refused` asks for a new one. */
  token?: string | null | ((refused: boolean) => MaybeToken | Promise<MaybeToken>);
  /** The write key or the admin key. Never put one in a page that others can load. */
  key?: string | null;
  /** Where the guest and queued scores are kept: `localStorage` by default, or else memory. */
  storage?: Record<string, string>;
  /** Told what became of each score for which `submit` gave `queued`. */
  onSettled?: (settled: Settled) => void;
}

type MaybeToken = string | null | undefined;
type NumberLike = number | bigint | string;

/** A number, or one for each column. Past 2^53, give a bigint or a string. */
export type ScoreLike = NumberLike | readonly NumberLike[];

export interface Submission {
  player?: string;
  name?: string;
  metadata?: Record<string, unknown>;
  segments?: Record<string, string | null>;
  /** The score that the player must still hold, or null for none. */
  ifScore?: ScoreLike | null;
  /** When the score was made. It needs a key. */
  at?: Date | string;
  /** The id of the period in which it was played, which must still be open. */
  period?: string;
  /** Keeps it pending until an admin accepts it. It needs a key. */
  hold?: boolean;
  /** Random by default. A repeat under it within a day changes nothing. */
  idempotencyKey?: string;
}

export interface Period {
  /** An id such as `2025-W10`, or a kind such as `weekly`. */
  period?: string;
  /** How many periods back, with a kind. */
  ago?: number;
}

export interface Ranking extends Period {
  /** A name and a value, such as `country:NO`. */
  segment?: string;
  exact?: boolean;
}

export interface Paging {
  size?: number;
  /** The `next` of the page before. */
  cursor?: string | null;
}

export interface ViewQuery extends Ranking {
  top?: number;
  /** Whose neighbours to put in `around`. */
  player?: string;
  around?: number;
  teams?: boolean;
  /** Hides a blind board's entries even from an admin. */
  public?: boolean;
}

/** A path below the server's URL, or its parts, which are then percent-encoded for you. */
export type Path = string | readonly string[];

export interface Call {
  /** Values that are null or undefined are left out. */
  query?: object;
  /** Sent as JSON, with each bigint as a string. */
  body?: unknown;
  headers?: Record<string, string>;
  /** Takes the place of the time limit. */
  signal?: AbortSignal;
}

// What it gives

/** Every digit of a score, or of each of its columns. */
export type Score = string | string[];
export type Outcome = "added" | "changed" | "unchanged" | "stale" | "pending";
export type Status = "upcoming" | "open" | "closed";

/** A player's kept score. `rank` starts at 1 and may be shared; `position` at 0, and never. */
export interface Entry {
  player: string;
  rank: number;
  position: number;
  score: Score;
  at: string | null;
  name?: string | null;
  metadata?: Record<string, unknown> | null;
  segments?: Record<string, string> | null;
  exact?: boolean;
  as_of?: string | null;
  min_rank?: number | null;
  max_rank?: number | null;
}

/** What a submission did in the first ranking that it reached, and in each of them. */
export interface Result {
  outcome: Outcome;
  entry: Entry | null;
  previous: { score: Score; rank: number } | null;
  replayed: boolean;
  rankings: Placing[];
  attempt?: string | null;
}

export interface Placing {
  period: string;
  segment: string | null;
  outcome: Outcome;
  score: Score;
  rank: number;
}

/** All that a blind board says of a score. */
export interface Accepted {
  outcome: "accepted";
  entry?: undefined;
}

/** The score is kept, and will be sent when the server can take it. */
export interface Queued {
  outcome: "queued";
  entry?: undefined;
}

/** A submission, as it goes to the server. */
export interface Sent extends Omit<Submission, "at" | "ifScore" | "idempotencyKey"> {
  score: Score;
  at?: string;
  if_score?: Score | null;
}

export type Fate =
  | { result: Result | Accepted; error?: undefined }
  | { result?: undefined; error: RankboardError };

export type Settled = { board: string; submission: Sent } & Fate;

interface Reading {
  board: string;
  period: string;
  final: boolean;
  exact: boolean;
  total: number;
  as_of?: string | null;
}

export interface Page extends Reading {
  entries: Entry[];
  next: string | null;
}

/** Entries in order of name. A page may be short and still have a `next`. */
export interface Matches extends Page {
  /** False while names from before an upgrade are still being indexed. */
  complete: boolean;
}

/** `around` has the player's neighbours and the player, best first. */
export interface Standing extends Reading {
  entry: Entry;
  position_from_bottom: number;
  percentile: number;
  around: Entry[];
}

export interface Among extends Reading {
  entries: (Entry & { rank_among: number })[];
  unranked: string[];
}

export interface League {
  board: string;
  tier: string;
  cohort: string | null;
  period: string;
  final: boolean;
  ends_at: string;
  entries: (Entry & { zone: "promote" | "stay" | "relegate" })[];
}

export interface Team {
  team: string;
  rank: number;
  score: Score;
  members: number;
}

export interface TeamPage extends Reading {
  teams: Team[];
  next: string | null;
}

export interface TeamStanding extends Reading {
  team: Team;
  around: Team[];
}

export interface Attempt {
  id: string;
  player: string;
  score: Score;
  at: string;
  state: "accepted" | "pending" | "void";
  metadata?: Record<string, unknown> | null;
  reason?: string | null;
}

export interface AttemptList {
  attempts: Attempt[];
  next: string | null;
}

/** A board at a glance. `hidden` says that a blind board's entries are being withheld. */
export interface View {
  type: "view";
  version: number;
  board: string;
  period: string;
  status: Status;
  final: boolean;
  hidden: boolean;
  next_reset: string | null;
  members: number | null;
  members_exact: boolean;
  attempts: number | null;
  total: number;
  top: Entry[];
  around: Entry[];
  exact?: boolean;
  as_of?: string | null;
  teams?: Team[] | null;
}

export interface BoardSummary {
  name: string;
  title: string | null;
  status: Status;
  period: string;
  hidden: boolean;
  total: number;
  top: Entry[];
  entry: Entry | null;
}

export interface Summary {
  boards: BoardSummary[];
  next: string | null;
}

export interface Column {
  name: string;
  order?: "asc" | "desc" | null;
  decimals?: number | null;
  format?: "number" | "time" | null;
  min_score?: string | null;
  max_score?: string | null;
}

export interface Settings {
  order: "asc" | "desc";
  keep: "best" | "latest" | "sum";
  ties: "ordinal" | "competition" | "dense";
  decimals: number;
  columns: Column[];
  periods: string[];
  timezone: string;
  segments: string[];
  count_members: "exact" | "approximate";
  sorted_set: string | null;
  title: string | null;
  format: "number" | "time";
  min_score: string | null;
  max_score: string | null;
  grace: number;
  retain: number | null;
  opens_at: string | null;
  closes_at: string | null;
  delete_after: number | null;
  blind: boolean;
  private: boolean;
  player_writes: boolean;
  check_names: boolean;
  open_teams: boolean;
  rank_by: "count" | "buckets" | "cached";
  history: boolean;
  history_days: number | null;
  review_top: number | null;
  leagues: { tiers: string[]; size: number; promote: number; relegate: number } | null;
  teams: { by: string; top?: number | null } | null;
  announce: boolean;
  prizes: { name: string; top?: number | null; top_percent?: number | null }[];
}
