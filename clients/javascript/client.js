// The rankboard client, for browsers and Node 20. README.md is its manual.

/** @import * as T from "./types.js" */

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const REPLY_WITHIN = 10 * SECOND;
// How long to leave a score that is held up by something other than the network.
const REST = MINUTE;
const MOST_QUEUED = 100;
const QUEUED_FOR = 7 * DAY;
// The server forgets an idempotency key after 24 hours. A repeat would then count twice.
const REPEATABLE_FOR = 23 * HOUR;
// A connection can die without closing, as when a laptop sleeps. Events have a keep-alive more
// often than this, and a socket that is silent for this long is asked for a view.
const SILENCE = 20 * SECOND;

/**
 * A client for the server at `url`. Nothing is sent until it is used, but for queued scores.
 * @param {string | URL} url
 * @param {T.Options} [options]
 */
export function connect(url, options = {}) {
  return new Boards(url, options);
}

/** What the server refused, or with `status` 0, a call that got no reply. */
export class RankboardError extends Error {
  /**
   * @param {{ code: string, detail: string, status?: number, field?: string | null,
   *   question?: import("./replies.js").Question | null }} problem
   * @param {{ retryAfter?: number, cause?: unknown }} [more]
   */
  constructor(problem, { retryAfter = 0, ...more } = {}) {
    const { code, detail, status = 0, field = null, question = null } = problem;
    super(detail.charAt(0).toUpperCase() + detail.slice(1), more);
    this.name = "RankboardError";
    this.code = code;
    this.status = status;
    /** The input at fault. */
    this.field = field;
    /** What an import must be told before it can go on. */
    this.question = question;
    /** How many seconds the server asked us to wait. */
    this.retryAfter = retryAfter;
    /** Whether the same call may succeed later. */
    this.passing = status ? status >= 500 || [408, 429].includes(status) : code === "unreachable";
  }
}

/** A server, as one caller. */
export class Boards {
  #root;
  #identity;
  #guests;
  #outbox;
  #closing = new AbortController();

  /** @param {string | URL} url @param {T.Options} [options] */
  constructor(url, options = {}) {
    const { guest, token, key } = options;
    if ([guest, token, key].filter(Boolean).length > 1) {
      throw invalid("options", "give only one of guest, token and key");
    }
    this.#root = new URL(url, globalThis.location?.href);
    if (!this.#root.protocol.startsWith("http")) throw invalid("url", "must start with http");
    this.#root.pathname = this.#root.pathname.replace(/\/*$/, "/");
    const shelf = new Shelf(`rankboard ${this.#root} `, options.storage);
    const guests = new Guests(this.#root, shelf);
    this.#guests = guest ? guests : undefined;
    this.#identity = guest ? guests.identity : asHolder(key || token);
    if (guest || token) {
      const parts = { root: this.#root, shelf, guests, identity: this.#identity };
      this.#outbox = new Outbox(parts, options, this.#closing.signal);
    }
  }

  /** The board of that name. This sends nothing. @param {string} name */
  get(name) {
    return new Board(name, this, {
      submit: async (score) =>
        this.#outbox?.submit(score) ?? deliver(this.#root, await this.#identity(), score),
      watch: (query, onView, onError) => {
        const source = { root: this.#root, board: name, query };
        return follow(source, this.#identity, this.#closing.signal, onView, onError);
      },
    });
  }

  /** The id of the guest or of the token's player. A first-time guest is created here. */
  async player() {
    const { player } = await this.#identity({ create: true });
    if (!player) throw invalid("player", "is required, unless you are a guest or have a token");
    return player;
  }

  /**
   * Many boards at a glance, each with its best entries and those of `player`.
   * @param {{ prefix?: string, player?: string, top?: number } & T.Paging} [query]
   * @returns {Promise<T.Summary>}
   */
  summary(query) {
    return this.request("GET", "summary", { query });
  }

  /**
   * Calls any route. Gives its JSON, with exact scores, or null if it has no body.
   * @template [Reply=unknown]
   * @param {string} method @param {T.Path} path @param {T.Call} [call]
   * @returns {Promise<Reply>}
   */
  request(method, path, call) {
    return this.#signed((token) => request(this.#root, token, method, path, call));
  }

  /**
   * As `request`, but gives the successful `Response` itself, and sets no time limit.
   * @param {string} method @param {T.Path} path @param {T.Call} [call]
   */
  send(method, path, call) {
    return this.#signed((token) => send(this.#root, token, method, path, call));
  }

  /** Tries now to send the queued scores, and gives how many still wait, anyone's included. */
  async flush() {
    return (await this.#outbox?.flush()) ?? 0;
  }

  /**
   * Moves all that this browser's guest has, queued scores included, to the token's player. False
   * means that it must wait: the client then finishes it by itself, also after a reload.
   */
  async mergeGuest() {
    if (!this.#outbox || this.#guests) throw invalid("options", "this needs a token");
    return this.#outbox.mergeGuest();
  }

  /** A secret with which `restoreGuest` brings this guest back, on any device. */
  async recoveryCode() {
    const { token } = await this.#ownGuests().identity({ create: true });
    if (!token) throw unknownGuest();
    return token;
  }

  /** Becomes the guest whose recovery code this is, and gives their id. @param {string} code */
  async restoreGuest(code) {
    return this.#ownGuests().restore(code.trim());
  }

  /** Ends every watch, and stops sending queued scores, which stay in storage. */
  close() {
    this.#closing.abort();
  }

  #ownGuests() {
    if (!this.#guests) throw invalid("options", "this needs guest: true");
    return this.#guests;
  }

  /** @template R @param {(token?: string) => Promise<R>} call */
  async #signed(call) {
    const { token } = await this.#identity();
    try {
      return await call(token);
    } catch (error) {
      const fresh = await replacement(this.#identity, token, error);
      return call(fresh.token);
    }
  }
}

/** One leaderboard. Where `player` is left out, it is the guest or the token's player. */
export class Board {
  #boards;
  #line;

  /** Use `boards.get`. @param {string} name @param {Boards} boards @param {Line} line */
  constructor(name, boards, line) {
    /** @readonly */
    this.name = name;
    this.#boards = boards;
    this.#line = line;
  }

  /**
   * Records a score, once. A guest's or a token's is queued if the server cannot take it now.
   * @param {T.ScoreLike} score @param {T.Submission} [submission]
   * @returns {Promise<T.Submitted>}
   */
  async submit(score, { idempotencyKey: key = randomKey(), ifScore, name, ...rest } = {}) {
    const expected = ifScore == null ? ifScore : digits(ifScore);
    // A copy, since each try must send the same content, whatever the caller changes meanwhile.
    const sent = { ...rest, name: name || undefined, score: digits(score), if_score: expected };
    const body = JSON.parse(stringify(sent));
    return this.#line.submit({ board: this.name, body, key });
  }

  /** The best `n` entries. @param {number} [n] @param {T.Ranking & T.ByStage} [ranking] */
  top(n = 10, ranking) {
    return this.page({ ...ranking, size: n });
  }

  /**
   * A page by its number, counted from 1, or the one that follows another's `next`.
   * @param {{ page?: number } & T.Paging & T.Ranking & T.ByStage} [query]
   * @returns {Promise<T.Page>}
   */
  page(query) {
    return this.#get([], spelt(query));
  }

  /**
   * A player's standing, with `around` neighbours on each side, or null if they are unranked.
   * @param {{ player?: string, around?: number, fill?: boolean } & T.Ranking} [query]
   * @returns {Promise<T.Standing | null>}
   */
  async around({ player, ...query } = {}) {
    return orNull(this.#get(["players", await this.#who(player)], query), "player_not_found");
  }

  /**
   * Some players ranked against each other.
   * @param {Iterable<string>} players @param {T.Ranking} [ranking]
   * @returns {Promise<T.Among>}
   */
  among(players, ranking) {
    const call = { query: ranking, body: { players: [...players] } };
    return this.#boards.request("POST", ["leaderboards", this.name, "among"], call);
  }

  /**
   * The entries with a word that starts with `text` in their name, or else their id.
   * @param {string} text @param {T.Paging & T.Ranking} [query]
   * @returns {Promise<T.Matches>}
   */
  search(text, query) {
    return this.#get(["search"], { ...query, q: text });
  }

  /**
   * A page of the stages, each with its best entries and that of `player` if one is given.
   * @param {{ player?: string, top?: number } & T.Paging & T.Period} [query]
   * @returns {Promise<T.StageList>}
   */
  stages(query) {
    return this.#get(["stages"], query);
  }

  /**
   * How many more scores a player may send in this period, or null if there is no limit.
   * @param {{ player?: string, stage?: string | number }} [query]
   * @returns {Promise<number | null>}
   */
  async attemptsLeft({ player, ...query } = {}) {
    /** @type {{ attempts_left: number | null }} */
    const reply = await this.#get(["players", await this.#who(player), "attempts-left"], query);
    return reply.attempts_left;
  }

  /**
   * What a player won in a final period. Only your own server can claim it.
   * @param {{ player?: string } & T.Period} [query]
   * @returns {Promise<T.Prize>}
   */
  async prize({ player, ...query } = {}) {
    return this.#get(["players", await this.#who(player), "prize"], query);
  }

  /**
   * A page of a final period's winners.
   * @param {{ segment?: string } & T.Paging & T.Period} [query]
   * @returns {Promise<T.WinnerPage>}
   */
  winners(query) {
    return this.#get(["winners"], query);
  }

  /**
   * A player's cohort, or the tier that awaits them.
   * @param {{ player?: string } & T.Period} [query]
   * @returns {Promise<T.League>}
   */
  async league({ player, ...query } = {}) {
    return this.#get(["players", await this.#who(player), "league"], query);
  }

  /**
   * A page of teams, best first.
   * @param {{ page?: number } & T.Paging & T.Period} [query]
   * @returns {Promise<T.TeamPage>}
   */
  teams(query) {
    return this.#get(["teams"], query);
  }

  /**
   * A team's standing, with `around` neighbours on each side, or null if it is unranked.
   * @param {string} name @param {{ around?: number } & T.Period} [query]
   * @returns {Promise<T.TeamStanding | null>}
   */
  team(name, query) {
    return orNull(this.#get(["teams", name], query), "team_not_found");
  }

  /**
   * A player's attempts, newest first.
   * @param {{ player?: string } & T.Paging} [query]
   * @returns {Promise<T.AttemptList>}
   */
  async history({ player, ...query } = {}) {
    return this.#get(["players", await this.#who(player), "history"], query);
  }

  /** @returns {Promise<T.Settings>} */
  settings() {
    return this.#get(["settings"]);
  }

  /**
   * Status, counts and the top, and the neighbours of `player` if one is given.
   * @param {T.ViewQuery} [query]
   * @returns {Promise<T.View>}
   */
  view(query) {
    return this.#get(["view"], spelt(query));
  }

  /**
   * Calls `onView` at once and after each change, until the function that it returns is called.
   * It connects again after each error that is `passing`, and ends at any other.
   * @param {(view: T.View) => void} onView
   * @param {T.ViewQuery & { onError?: (error: RankboardError) => void }} [options]
   */
  watch(onView, { onError = throwUnlessPassing, ...query } = {}) {
    return this.#line.watch(spelt(query), onView, onError);
  }

  /** @param {string} [player] */
  #who(player) {
    return player ?? this.#boards.player();
  }

  /** @template R @param {string[]} path @param {object} [query] @returns {Promise<R>} */
  #get(path, query) {
    return this.#boards.request("GET", ["leaderboards", this.name, ...path], { query });
  }
}

/**
 * What a board needs of its client, besides plain requests.
 * @typedef {object} Line
 * @property {(score: Outgoing) => Promise<T.Submitted>} submit
 * @property {(query: object, onView: (view: T.View) => void,
 *   onError: (error: RankboardError) => void) => () => void} watch
 */

/** A query in the server's spelling. @param {T.ByStage} [query] */
function spelt({ byStage, ...rest } = {}) {
  return byStage ? { ...rest, by_stage: true } : rest;
}

/** @template R @param {Promise<R>} reply @param {string} code */
function orNull(reply, code) {
  return reply.catch((error) => (error.code === code ? null : Promise.reject(error)));
}

// Who is calling

/**
 * @typedef {{ token?: string, player?: string }} Caller
 * @typedef {{ token: string, player: string }} Known
 * @typedef {Known & { renewAt: number, refusedAt?: number, into?: string, former?: Known[] }} Guest
 *   `refusedAt` is since when the server has refused the token, `into` is the account that they are
 *   being merged into, and `former` has the guests that this browser was before, oldest first.
 * @typedef {(wish?: { create?: boolean, refused?: string }) => Promise<Caller>} Identity
 *   Gives the present caller. `create` makes a guest if there is none, which a read has no need
 *   of. `refused` is a token that the server has just turned down.
 */

/** @param {T.Options["token"]} source @returns {Identity} */
function asHolder(source) {
  return async ({ refused } = {}) => {
    try {
      const token = typeof source === "function" ? await source(Boolean(refused)) : source;
      return token ? { token, player: subjectOf(token) } : {};
    } catch (cause) {
      const detail = `no token could be had: ${cause}`;
      throw new RankboardError({ code: "unreachable", detail }, { cause });
    }
  };
}

/** The player that a JWT names. A key names nobody. @param {string} token */
function subjectOf(token) {
  return attempt(() => {
    const claims = atob((token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
    const text = new TextDecoder().decode(Uint8Array.from(claims, (byte) => byte.charCodeAt(0)));
    return /** @type {string | undefined} */ (JSON.parse(text).sub);
  });
}

/**
 * Makes, renews and remembers this browser's guest. A token that is refused is never thrown away,
 * because the fault may be a deploy with the wrong secret.
 */
class Guests {
  #root;
  #shelf;

  /** @param {URL} root @param {Shelf} shelf */
  constructor(root, shelf) {
    this.#root = root;
    this.#shelf = shelf;
  }

  get stored() {
    return /** @type {Guest | undefined} */ (this.#shelf.get("guest"));
  }

  /** @type {Identity} */
  identity = ({ create, refused } = {}) =>
    this.#shelf.inTurn("guest", async () => {
      const held = this.stored;
      const usable = held && held.token !== refused;
      if (held ? usable && Date.now() < held.renewAt : !create) return held ?? {};
      /** @param {Partial<Guest>} [more] */
      const postpone = (more) => {
        if (this.stored?.token !== held?.token) return;
        this.update({ renewAt: Date.now() + MINUTE, ...more });
      };
      try {
        const fresh = await (held ? this.#renew(held) : this.#signIn());
        if (fresh) return this.#replace(held, fresh);
        postpone({ refusedAt: held?.refusedAt ?? Date.now() });
        // With no token, reads go on as a stranger's, and scores wait.
        return { player: held?.player };
      } catch (error) {
        if (!usable) throw error;
        postpone();
        return held;
      }
    });

  /** @param {string} code */
  restore(code) {
    return this.#shelf.inTurn("guest", async () => {
      // Without a token the server would make a new guest.
      const restored = /^[!-~]+$/.test(code) && (await this.#signIn(code));
      if (restored) return this.#replace(this.stored, restored).player;
      const detail = "that is not a recovery code from this server";
      throw new RankboardError({ code: "unauthorized", detail });
    });
  }

  /** Changes the stored guest, if there is one. @param {Partial<Guest>} change */
  update(change) {
    const held = this.stored;
    if (held) this.#shelf.set("guest", { ...held, ...change });
  }

  forget() {
    this.#shelf.delete("guest");
  }

  /**
   * Gives null if the server refuses every token, and it is too soon to start afresh.
   * @param {Guest} held
   */
  async #renew(held) {
    for (const { token } of [held, ...(held.former ?? [])]) {
      const fresh = await this.#signIn(token);
      if (fresh) return fresh;
    }
    // After a day the secret has probably changed for good, and the player needs some guest.
    return held.refusedAt && Date.now() - held.refusedAt > DAY ? this.#signIn() : null;
  }

  /**
   * Renews a token, or with none makes a guest. Gives null if the token is refused.
   * @param {string} [held] @returns {Promise<Guest | null>}
   */
  async #signIn(held) {
    try {
      const { player, token } = await request(this.#root, held, "POST", "guests");
      if (!player || !token) throw unreachable();
      // Daily, so that a player who stays away has nearly all of the token's life to return in.
      return { player, token, renewAt: Date.now() + DAY };
    } catch (error) {
      if (held && is(error, "unauthorized")) return null;
      throw error;
    }
  }

  /** @param {Guest | undefined} held @param {Guest} fresh */
  #replace(held, fresh) {
    // Where there are no locks, another tab may have made a guest meanwhile.
    const rival = this.stored;
    if (rival && rival.player !== held?.player) return rival;
    const former = [...(rival?.former ?? []), ...(rival ? [rival] : [])]
      .filter(({ player }) => player !== fresh.player)
      .map(({ player, token }) => ({ player, token }));
    const into = rival?.player === fresh.player ? rival.into : undefined;
    this.#shelf.set("guest", { ...fresh, former, into });
    return fresh;
  }
}

/**
 * A caller to try again as, if `error` refused the token and there is another. Else it throws.
 * @param {Identity} identity @param {string | undefined} refused @param {unknown} error
 */
async function replacement(identity, refused, error) {
  const fresh = refused && is(error, "unauthorized") && (await identity({ refused }));
  if (!fresh || fresh.token === refused) throw error;
  return fresh;
}

/** Values that outlast the page and that its tabs share, or failing that, values in memory. */
class Shelf {
  #prefix;
  /** @type {Record<string, string>} */
  #storage = {};
  /** What a full or read-only storage would not take. @type {Record<string, string>} */
  #spilled = {};
  /** @type {Map<string, Promise<unknown>>} */
  #turns = new Map();

  /** @param {string} prefix @param {Record<string, string>} [storage] */
  constructor(prefix, storage) {
    this.#prefix = prefix;
    // A browser that blocks storage throws at the very mention of it.
    attempt(() => (this.#storage = storage ?? globalThis.window?.localStorage ?? {}));
  }

  /** The names that start so, in order. @param {string} start */
  names(start) {
    return [...new Set([...Object.keys(this.#storage), ...Object.keys(this.#spilled)])]
      .filter((key) => key.startsWith(this.#prefix + start))
      .map((key) => key.slice(this.#prefix.length))
      .sort();
  }

  /** @param {string} name @returns {unknown} */
  get(name) {
    const key = this.#prefix + name;
    return attempt(() => JSON.parse(this.#spilled[key] ?? this.#storage[key] ?? ""));
  }

  /** @param {string} name @param {object} value */
  set(name, value) {
    const [key, text] = [this.#prefix + name, JSON.stringify(value)];
    if (attempt(() => (this.#storage[key] = text))) Reflect.deleteProperty(this.#spilled, key);
    else this.#spilled[key] = text;
  }

  /** @param {string} name */
  delete(name) {
    Reflect.deleteProperty(this.#storage, this.#prefix + name);
    Reflect.deleteProperty(this.#spilled, this.#prefix + name);
  }

  /**
   * Runs the jobs of one name one at a time: across tabs too, where the page may have locks.
   * @template R @param {string} name @param {() => Promise<R>} job @returns {Promise<R>}
   */
  inTurn(name, job) {
    const locked = async () => {
      /** @type {Promise<R> | undefined} */
      let begun;
      const locks = globalThis.window?.navigator.locks;
      await locks?.request(this.#prefix + name, () => (begun = job())).catch(() => null);
      return begun ?? job();
    };
    const turn = Promise.resolve(this.#turns.get(name)).then(locked, locked);
    this.#turns.set(name, turn);
    return turn;
  }
}

// Submitting

/**
 * @typedef {{ board: string, body: T.Sent, key: string }} Outgoing
 * @typedef {object} Waiting
 * @property {string} name The name under which it is stored.
 * @property {string} [account] The player whose token made it. A guest's score has none.
 * @property {number} [playedAt]
 * @property {number} expires
 * @property {number} [triedAt] When it was first sent with no verdict, so that it may have counted.
 * @property {string} [triedAs] A key belongs to its caller, so only they may send it from then on.
 * @property {boolean} [overtaken] Whether a later score for the same ranking has counted before it.
 * @typedef {Outgoing & Waiting} Kept
 * @typedef {{ score: Kept, resolve: (result: T.Submitted) => void,
 *   reject: (error: unknown) => void }} Waiter
 * @typedef {object} Hooks
 * @property {(doubt: boolean) => void} [onDoubt] Told whether a failed try may have counted.
 * @property {() => boolean} [beforeKeyless] Says whether a try with no key may go ahead.
 */

/**
 * Sends a score under its key, up to three times within a few seconds.
 * @param {URL} root @param {Caller} caller @param {Outgoing} score @param {Hooks} [hooks]
 * @returns {Promise<T.Delivered>}
 */
async function deliver(root, { token }, { board, body, key }, { onDoubt, beforeKeyless } = {}) {
  /** @param {Record<string, string>} [headers] */
  async function post(headers) {
    // Nothing leaves a browser that is offline.
    const mayLeave = globalThis.navigator?.onLine !== false;
    try {
      const path = ["leaderboards", board, "scores"];
      const reply = await request(root, token, "POST", path, { body, headers });
      if (!reply?.outcome) throw unreachable();
      return reply;
    } catch (error) {
      if (inDoubt(error) && (mayLeave || error.status)) onDoubt?.(true);
      throw error;
    }
  }
  try {
    return await retrying(() => post({ "idempotency-key": bytes(key) }));
  } catch (error) {
    if (!is(error, "unsupported") || error.field !== "idempotency_key") throw error;
  }
  // A plain sorted set refuses every key, so a score that may have reached it is never sent again.
  onDoubt?.(false);
  const detail = "the score may have been recorded, and this board cannot tell a repeat";
  if (beforeKeyless?.() === false) throw new RankboardError({ code: "outcome_unknown", detail });
  return post().catch((cause) => {
    if (!inDoubt(cause)) throw cause;
    throw new RankboardError({ code: "outcome_unknown", detail }, { cause });
  });
}

/** @template R @param {() => Promise<R>} call */
async function retrying(call) {
  const deadline = Date.now() + 3 * SECOND;
  let doubt;
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!passes(error)) throw error;
      // A later "nothing was written" must not hide that an earlier try may have been.
      if (inDoubt(error)) doubt = error;
      const wait = backoff(tries, 100, error);
      if (tries === 3 || Date.now() + wait > deadline) throw doubt ?? error;
      await pause(wait);
    }
  }
}

/**
 * Whether a write that failed so may have been applied all the same.
 * @param {unknown} error @returns {error is RankboardError}
 */
function inDoubt(error) {
  if (!(error instanceof RankboardError && (error.passing || isForeign(error)))) return false;
  return !["rate_limited", "overloaded", "store_unavailable"].includes(error.code);
}

/** The stored scores. Each has a name of its own, so that two tabs never overwrite each other's. */
class Queue {
  #shelf;

  /** @param {Shelf} shelf */
  constructor(shelf) {
    this.#shelf = shelf;
  }

  /** Oldest first. */
  all() {
    return this.#shelf.names("score ").sort(byPlace).flatMap((name) => this.get(name) ?? []);
  }

  /** @param {string} name @returns {Kept | undefined} */
  get(name) {
    const stored = /** @type {(Kept & { owner?: string }) | undefined} */ (this.#shelf.get(name));
    // Version 0.2 called the account its owner.
    const account = name.startsWith("score token ") ? stored?.owner : undefined;
    return stored?.body && { account, ...stored, name };
  }

  /** @param {Outgoing} outgoing @param {string} [account] @returns {Kept} */
  add(outgoing, account) {
    // It goes after the last one, whatever the clock has done since.
    const [now, last] = [Date.now(), this.#shelf.names("score ").sort(byPlace).at(-1)];
    const place = String(Math.max(now, last ? placeOf(last) + 1 : 0)).padStart(15, "0");
    const name = `score ${account ? "token" : "guest"} ${place} ${randomKey()}`;
    const score = { ...outgoing, name, account, playedAt: now, expires: now + QUEUED_FOR };
    this.save(score);
    return score;
  }

  /** @param {Kept} score */
  save({ name, ...score }) {
    this.#shelf.set(name, score);
  }

  /**
   * Changes a score, unless another tab has settled it.
   * @param {string} name @param {Partial<Kept>} change
   */
  update(name, change) {
    const score = this.get(name);
    if (score) this.save({ ...score, ...change });
  }

  /** Says whether it was still there. @param {string} name */
  remove(name) {
    const wasThere = Boolean(this.get(name));
    this.#shelf.delete(name);
    return wasThere;
  }
}

/** @param {string} name */
function placeOf(name) {
  return Number(name.split(" ")[2]);
}

/** @param {string} first @param {string} second */
function byPlace(first, second) {
  return placeOf(first) - placeOf(second);
}

/** One attempt to get the server's verdict on a stored score, without counting it twice. */
class Sender {
  /** Whether the server answered another request just before this score's. */
  serverAnswered = false;
  #root;
  #queue;
  #score;
  #caller;

  /** @param {URL} root @param {Queue} queue @param {Kept} score @param {Caller} caller */
  constructor(root, queue, score, caller) {
    this.#root = root;
    this.#queue = queue;
    this.#score = score;
    this.#caller = caller;
  }

  /**
   * Gives null if the score has meanwhile become another caller's to send.
   * @param {boolean} isLate @returns {Promise<T.Delivered | null>}
   */
  async send(isLate) {
    const body = { ...this.#score.body };
    if (isLate) {
      await this.#requireHarmless();
      const period = await this.#finishedPeriod();
      body.period ??= period;
    }
    try {
      return await this.#try(body);
    } catch (error) {
      if (!(error instanceof RankboardError && error.field === "name" && body.name)) throw error;
      const result = await this.#try({ ...body, name: undefined });
      return result && { ...result, nameError: error };
    }
  }

  /** Throws if sending the score now could make the player's entry wrong. */
  async #requireHarmless() {
    const { triedAt, overtaken } = this.#score;
    const mayRepeat = triedAt && Date.now() - triedAt > REPEATABLE_FOR;
    if (!mayRepeat && !overtaken) return;
    const { keep, max_attempts } = await this.#read("settings");
    if (mayRepeat && (keep !== "best" || max_attempts)) {
      const detail = "the score may have counted, and is too old to repeat";
      throw new RankboardError({ code: "outcome_unknown", detail });
    }
    if (overtaken && keep === "latest") {
      throw new RankboardError({ code: "expired", detail: "a later score has taken its place" });
    }
  }

  /**
   * The id of the period in which the score was played, if that has ended.
   * @returns {Promise<string | undefined>}
   */
  async #finishedPeriod() {
    // An age is right even on a device whose clock is wrong.
    const age = Math.max(0, Date.now() - (this.#score.playedAt ?? Infinity));
    try {
      const { periods } = await this.#read("periods", { seconds_ago: Math.floor(age / SECOND) });
      if (!periods) throw unreachable();
      this.serverAnswered = true;
      return periods[0].current ? undefined : periods[0].id;
    } catch (error) {
      if (passes(error) || is(error, "unauthorized")) throw error;
    }
  }

  /** @param {T.Sent} body @returns {Promise<T.Delivered | null>} */
  async #try(body) {
    const [queue, { player }, { name, account }] = [this.#queue, this.#caller, this.#score];
    const before = queue.get(name);
    const latest = before ?? this.#score;
    if (latest.account !== account || (latest.triedAs ?? player) !== player) return null;
    // The try is recorded first, because the page may be closed during it.
    queue.update(name, { triedAt: latest.triedAt ?? Date.now(), triedAs: player });
    let [hasDoubt, isRemoved] = [false, false];
    try {
      return await deliver(this.#root, this.#caller, { ...latest, body }, {
        onDoubt: (doubt) => (hasDoubt = doubt),
        // Removing the record is how one of two tabs wins the right to send it.
        beforeKeyless: () => (isRemoved = queue.remove(name)),
      });
    } catch (error) {
      // The earlier try counted. This one differs from it by its period or its name.
      if (before?.triedAt && is(error, "idempotency_conflict")) return { outcome: "accepted" };
      // If nothing was written, the score is no more in doubt than it was before.
      if (before && !hasDoubt && (isRemoved || queue.get(name))) queue.save(before);
      throw error;
    }
  }

  /** @param {string} what @param {object} [query] */
  #read(what, query) {
    const path = ["leaderboards", this.#score.board, what];
    return request(this.#root, this.#caller.token, "GET", path, { query });
  }
}

/**
 * Decides which stored scores to send, as whom, and when to try again. A score leaves the queue
 * only with the server's verdict on it, or when it has waited for a week.
 */
class Outbox {
  #root;
  #shelf;
  #queue;
  #guests;
  #identity;
  #options;
  #closed;
  /** The calls of `submit` that have yet to return. @type {Map<string, Waiter>} */
  #waiters = new Map();
  /** The scores that were held up alone, and perhaps "merge". Only a flush tries them again. */
  #resting = new Set();
  /** @type {{ isDone?: boolean, isPutOff?: boolean, refusal?: RankboardError }} */
  #merge = {};
  #failures = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {{ root: URL, shelf: Shelf, guests: Guests, identity: Identity }} parts
   * @param {T.Options} options @param {AbortSignal} closed
   */
  constructor({ root, shelf, guests, identity }, options, closed) {
    this.#root = root;
    this.#shelf = shelf;
    this.#queue = new Queue(shelf);
    this.#guests = guests;
    this.#identity = identity;
    this.#options = options;
    this.#closed = closed;
    globalThis.window?.addEventListener("online", () => this.flush(), { signal: closed });
    closed.addEventListener("abort", () => clearTimeout(this.#timer));
    void this.flush();
  }

  /** @param {Outgoing} outgoing @returns {Promise<T.Submitted>} */
  async submit(outgoing) {
    const account = this.#options.guest ? undefined : await this.#account(outgoing.body.player);
    const score = this.#queue.add(outgoing, account);
    return new Promise((resolve, reject) => {
      this.#waiters.set(score.name, { score, resolve, reject });
      void this.#shelf.inTurn("scores", async () => this.#waiters.has(score.name) && this.#drain());
    });
  }

  flush() {
    return this.#shelf.inTurn("scores", async () => {
      this.#resting.clear();
      await this.#drain();
      return this.#queue.all().length;
    });
  }

  async mergeGuest() {
    const account = await this.#account();
    return this.#shelf.inTurn("scores", async () => {
      this.#guests.update({ into: account });
      // Scores that were made before the browser had a guest go straight to the account.
      const unowned = this.#guests.stored ? [] : this.#guestScores();
      for (const { name } of unowned) this.#queue.update(name, { account });
      this.#merge = {};
      this.#resting.clear();
      await this.#drain();
      if (this.#merge.refusal) throw this.#merge.refusal;
      return this.#guests.stored?.into !== account;
    });
  }

  /** The token's player. Offline there may be no token to tell by. @param {string} [named] */
  async #account(named) {
    const { player } = await this.#identity().catch((error) =>
      named ? { player: named } : Promise.reject(error),
    );
    if (!player) throw nobody();
    return player;
  }

  #guestScores() {
    return this.#queue.all().filter(({ account }) => !account);
  }

  /** Sends all that this caller can, oldest first. */
  async #drain() {
    clearTimeout(this.#timer);
    const isGuest = Boolean(this.#options.guest);
    const own = this.#queue.all().filter(({ account }) => !account === isGuest);
    const names = new Set([...own.map(({ name }) => name), ...this.#waiters.keys()]);
    let wait;
    try {
      if (!isGuest) await this.#carryOnMerging();
      for (const name of [...names].sort(byPlace)) await this.#send(name);
      this.#failures = 0;
      wait = this.#resting.size && REST;
    } catch (cause) {
      const error = cause instanceof RankboardError ? cause : unreachable(cause);
      for (const name of this.#waiters.keys()) this.#keep(name, error);
      wait = error.passing ? backoff(++this.#failures, SECOND, error) : REST;
    }
    if (wait && !this.#closed.aborted) this.#timer = setTimeout(() => this.flush(), wait);
  }

  async #carryOnMerging() {
    const guest = this.#guests.stored;
    if (!guest?.into || this.#merge.isPutOff || this.#resting.has("merge")) return;
    const caller = await this.#identity();
    if (caller.player !== guest.into) return;
    // The guest sends their own scores first, since only they can repeat one without doubling it.
    for (const { name } of this.#guestScores()) await this.#send(name, guest);
    // A score that is still held up needs the guest's token, and another merge once it has gone.
    if (this.#closed.aborted || (this.#merge.isDone && this.#guestScores().length)) return;
    const [path, body] = [["players", guest.into, "merge"], { guest_token: guest.token }];
    /** @param {Caller} sender */
    const ask = ({ token }) => request(this.#root, token, "POST", path, { body });
    try {
      const reply = await ask(caller).catch(async (error) =>
        ask(await replacement(this.#identity, caller.token, error)),
      );
      this.#merge.isDone = reply?.boards !== undefined;
      if (this.#merge.isDone && !this.#guestScores().length) this.#guests.forget();
      else this.#resting.add("merge");
    } catch (cause) {
      const error = /** @type {RankboardError} */ (cause);
      if (["unreachable", "unauthorized"].includes(error.code)) throw error;
      if (error.passing || isForeign(error)) return void this.#resting.add("merge");
      // A review may take days, and a player has only a few merges an hour.
      if (error.code === "not_final") return void (this.#merge.isPutOff = true);
      // The guest stays in the browser, for another try.
      this.#guests.update({ into: undefined });
      this.#merge.refusal = error;
    }
  }

  /**
   * Settles a score, or passes over it. It throws if every score must wait.
   * @param {string} name @param {Guest} [merging] The guest to send it as.
   */
  async #send(name, merging) {
    if (this.#closed.aborted) throw unreachable();
    // If another tab has sent one that is awaited here, a repeat fetches its result.
    const score = this.#queue.get(name) ?? this.#waiters.get(name)?.score;
    if (!score || this.#resting.has(name)) return;
    if (Date.now() > score.expires) {
      const error = new RankboardError({ code: "expired", detail: "the score waited too long" });
      return this.#settle(score, { error });
    }
    if (merging) return this.#sendAs(merging, score, true);
    const caller = await this.#identity({ create: true });
    try {
      await this.#sendAs(caller, score, false);
    } catch (error) {
      await this.#sendAs(await replacement(this.#identity, caller.token, error), score, false);
    }
  }

  /** @param {Caller} present @param {Kept} score @param {boolean} isMerging */
  async #sendAs(present, score, isMerging) {
    const { name, account, triedAs = present.player } = score;
    const isFormer = !account && triedAs !== present.player;
    if (!account && !isFormer && !present.token) throw unknownGuest();
    const former = this.#guests.stored?.former?.find(({ player }) => player === triedAs);
    const caller = isFormer ? former : present;
    if (!caller?.token || (account ?? caller.player) !== caller.player) {
      return this.#keep(name, nobody());
    }
    const sender = new Sender(this.#root, this.#queue, score, caller);
    try {
      const result = await sender.send(!this.#waiters.has(name));
      if (result) this.#settle(score, { result });
      else this.#keep(name, nobody());
    } catch (cause) {
      const error = /** @type {RankboardError} */ (cause);
      // If the server answers other requests, something such as a firewall objects to this one.
      const isBlocked = isForeign(error) && (sender.serverAnswered || !error.passing);
      const isRefused = error.code === "unauthorized";
      const isHeldAlone = isBlocked || (isRefused && (isFormer || isMerging));
      if (isHeldAlone || error.code === "too_many_pending") {
        this.#resting.add(name);
        this.#keep(name, error);
      } else if (isRefused || error.passing) throw error;
      else this.#settle(score, { error });
    }
  }

  /**
   * Forgets a score, and tells whoever awaits it, or else `onSettled`.
   * @param {Kept} score @param {T.Fate} fate
   */
  #settle({ name, board, account, body }, fate) {
    // Those that it has passed are marked first, in case the page is closed in between.
    for (const other of fate.result ? this.#resting : []) {
      const passed = placeOf(other) < placeOf(name) && this.#queue.get(other);
      if (!passed || passed.board !== board || passed.account !== account) continue;
      if (passed.body.stage === body.stage) this.#queue.update(other, { overtaken: true });
    }
    const waiter = this.#waiters.get(name);
    this.#queue.remove(name);
    this.#waiters.delete(name);
    if (waiter) return fate.error ? waiter.reject(fate.error) : waiter.resolve(fate.result);
    queueMicrotask(() => this.#options.onSettled?.({ board, submission: body, ...fate }));
  }

  /**
   * Lets a `submit` return, if one awaits this score, and keeps it if there is room.
   * @param {string} name @param {RankboardError} reason
   */
  #keep(name, reason) {
    const waiter = this.#waiters.get(name);
    if (!waiter) return;
    const ahead = this.#queue
      .all()
      .filter((it) => placeOf(it.name) < placeOf(name) && it.account === waiter.score.account);
    if (ahead.length >= MOST_QUEUED) {
      const detail = `${MOST_QUEUED} scores are waiting to be sent already`;
      const error = new RankboardError({ code: "queue_full", detail });
      return this.#settle(waiter.score, { error });
    }
    this.#waiters.delete(name);
    waiter.resolve({ outcome: "queued", reason });
  }
}

// Watching

/**
 * @typedef {{ root: URL, board: string, query: object }} Source
 * @typedef {(source: Source, token: string | undefined, signal: AbortSignal,
 *   onMessage: (text: string) => void) => Promise<void>} Listener
 *   Passes on the messages of one connection, until it breaks, `signal` ends it, or they throw.
 */

/**
 * Keeps a connection to a board's views. Returns a function that ends it.
 * @param {Source} source @param {Identity} identity @param {AbortSignal} closed
 * @param {(view: T.View) => void} onView @param {(error: RankboardError) => void} onError
 */
function follow(source, identity, closed, onView, onError) {
  // A browser has only six HTTP connections to a host, so sockets come first. Node 20 has none.
  const listen = globalThis.WebSocket ? bySocket : byEvents;
  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = () => stopping.abort();
  let [failures, renewed] = [0, false];

  /** @param {string} text */
  function onMessage(text) {
    const message = parse(text);
    if (message.type === "error") throw new RankboardError(message);
    [failures, renewed] = [0, false];
    // Apart from this loop, so that the caller's own exception does not pass for a break.
    if (message.type === "view") queueMicrotask(() => signal.aborted || onView(message));
  }

  /** @param {Caller} caller @returns {Promise<Caller>} Whom to connect as next, at once. */
  async function listenAs({ token }) {
    try {
      if (!signal.aborted) await listen(source, token, signal, onMessage);
      throw unreachable();
    } catch (error) {
      if (renewed) throw error;
      const fresh = await replacement(identity, token, error);
      renewed = true;
      return fresh;
    }
  }

  async function run() {
    while (!signal.aborted) {
      try {
        for (let caller = await identity(); ; ) caller = await listenAs(caller);
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof RankboardError)) throw error;
        onError(error);
        if (!error.passing) return;
        await pause(backoff(++failures, 500, error), signal);
        renewed = false;
      }
    }
  }

  closed.addEventListener("abort", stop, { signal });
  if (!closed.aborted) void run().finally(stop);
  return stop;
}

/** @type {Listener} */
function bySocket({ root, board, query }, token, signal, onMessage) {
  const url = address(root, ["leaderboards", board, "live"], query);
  // A socket takes no headers and URLs get logged, so the token rides as a subprotocol.
  const encoded = btoa(bytes(token ?? "")).replaceAll("+", "-").replaceAll("/", "_");
  const protocols = ["rankboard", ...(token ? [`bearer.${encoded.replaceAll("=", "")}`] : [])];
  const socket = new WebSocket(url.href.replace("http", "ws"), protocols);
  return new Promise((resolve, reject) => {
    let timer = setTimeout(end, SILENCE);

    function end() {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      socket.onmessage = socket.onclose = socket.onerror = null;
      // Browsers log an error for a socket that is closed during its handshake.
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
      else socket.close();
      resolve();
    }

    signal.addEventListener("abort", end);
    socket.onclose = socket.onerror = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        socket.send('{"type": "refresh"}');
        timer = setTimeout(end, SILENCE);
      }, SILENCE);
      try {
        onMessage(data);
      } catch (error) {
        reject(error);
        end();
      }
    };
  });
}

/** @type {Listener} */
async function byEvents({ root, board, query }, token, signal, onMessage) {
  const connection = new AbortController();
  const end = () => connection.abort();
  signal.addEventListener("abort", end, { signal: connection.signal });
  let timer = setTimeout(end, 2 * SILENCE);
  try {
    const call = { query, signal: connection.signal };
    const { body } = await send(root, token, "GET", ["leaderboards", board, "events"], call);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; (chunk = (await reader?.read().catch(() => null))?.value); ) {
      clearTimeout(timer);
      timer = setTimeout(end, 2 * SILENCE);
      const lines = (rest + chunk).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data:")) onMessage(line.slice(5));
    }
  } finally {
    clearTimeout(timer);
    end();
  }
}

// HTTP

/**
 * @param {URL} root @param {string | undefined} token
 * @param {string} method @param {T.Path} path @param {T.Call} [call]
 */
async function request(root, token, method, path, call = {}) {
  const signal = call.signal ?? AbortSignal.timeout(REPLY_WITHIN);
  const response = await send(root, token, method, path, { ...call, signal });
  const text = await response.text().catch((cause) => Promise.reject(unreachable(cause)));
  return response.status === 204 ? null : parse(text);
}

/**
 * @param {URL} root @param {string | undefined} token
 * @param {string} method @param {T.Path} path @param {T.Call} [call]
 */
async function send(root, token, method, path, { query, body, headers, signal } = {}) {
  const options = {
    method,
    headers: new Headers({ ...(token && { authorization: `Bearer ${bytes(token)}` }), ...headers }),
    body: body === undefined || body instanceof Blob ? body : stringify(body),
    signal,
  };
  const response = await fetch(address(root, path, query), options).catch((cause) =>
    Promise.reject(unreachable(cause)),
  );
  if (response.ok) return response;
  const { status } = response;
  const stated = await response.json().catch(() => null);
  // A proxy's error page is no problem document.
  const foreign = { code: "bad_reply", detail: `the server answered ${status}` };
  const problem = typeof stated?.code === "string" && stated.detail ? stated : foreign;
  const retryAfter = Number(response.headers.get("retry-after")) || 0;
  throw new RankboardError({ ...problem, status }, { retryAfter });
}

/** @param {URL} root @param {T.Path} path @param {object} [query] */
function address(root, path, query = {}) {
  // A URL drops such a part, and a request for a player would become one for the whole board.
  if (typeof path !== "string" && path.some((part) => /^\.{0,2}$/.test(part ?? ""))) {
    throw invalid("path", "a name or an id must not be empty, '.' or '..'");
  }
  const relative = typeof path === "string" ? path : path.map(encodeURIComponent).join("/");
  // Always below the root, so that no path can take the token to another host.
  const url = new URL(`./${relative.replace(/^\//, "")}`, root);
  for (const [name, value] of Object.entries(query)) {
    if (value != null) url.searchParams.set(name, String(value));
  }
  return url;
}

/** Headers and btoa both take bytes, one to a character. @param {string} text */
function bytes(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

// Exact scores. A JavaScript number holds 53 bits and a score has 64, so scores are strings.

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
const SCORES = new Set(["score", "low", "high", "min_score", "max_score", "promote_min_score"]);

/** JSON.parse, with each score as a string of its digits. @param {string} json */
function parse(json) {
  try {
    const quoted = json.replace(JSON_TOKEN, (token) => (token[0] === '"' ? token : `"${token}"`));
    const value = JSON.parse(json);
    restore(value, JSON.parse(quoted));
    return value;
  } catch (cause) {
    throw unreachable(cause); // such as a hotel's login page, in the server's place
  }
}

/** @param {Record<string, unknown>} value @param {Record<string, never>} quoted */
function restore(value, quoted) {
  for (const [key, item] of Object.entries(value)) {
    const twin = /** @type {never} */ (quoted[key]);
    // Metadata is the game's own. With no player's id beside it, it is a board of that name.
    if (key === "metadata" && typeof value.player === "string") continue;
    if (key === "stages" && item && typeof value.player === "string") {
      value[key] = Object.fromEntries(Object.entries(twin).map(([name, it]) => [name, exact(it)]));
    } else if (SCORES.has(key) && (typeof item === "number" || Array.isArray(item))) {
      value[key] = exact(twin);
    } else if (item && typeof item === "object") restore(/** @type {never} */ (item), twin);
  }
}

/** @param {string | string[]} score */
function exact(score) {
  return Array.isArray(score) ? score.map(plain) : plain(score);
}

/** The server writes the tiniest scores with an exponent: 1.5E-8. @param {string} number */
function plain(number) {
  const [, sign, first, rest = "", exponent] = number.match(/^(-?)(\d)\.?(\d+)?E-(\d+)$/i) ?? [];
  return exponent ? `${sign}0.${"0".repeat(Number(exponent) - 1)}${first}${rest}` : number;
}

/** As text, even NaN reaches the server and is refused by name. @param {T.ScoreLike} score */
function digits(score) {
  return Array.isArray(score) ? score.map(String) : String(score);
}

/** @param {unknown} value */
function stringify(value) {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
}

// Errors and waiting

/** @param {unknown} [cause] */
function unreachable(cause) {
  const detail = "the server cannot be reached";
  return new RankboardError({ code: "unreachable", detail }, { cause });
}

function unknownGuest() {
  const detail = "the server does not know this guest; has its token secret changed?";
  return new RankboardError({ code: "unauthorized", detail, status: 401 });
}

function nobody() {
  const detail = "there is no token that names a player; sign in first";
  return new RankboardError({ code: "unauthorized", detail });
}

/** @param {string} field @param {string} reason */
function invalid(field, reason) {
  return new RankboardError({ code: "invalid_input", detail: `${field}: ${reason}`, field });
}

/** @param {unknown} error @param {string} code @returns {error is RankboardError} */
function is(error, code) {
  return error instanceof RankboardError && error.code === code;
}

/** @param {unknown} error @returns {error is RankboardError} */
function passes(error) {
  return error instanceof RankboardError && error.passing;
}

/** Whether nothing answered, or something other than rankboard. @param {RankboardError} error */
function isForeign({ code }) {
  return code === "unreachable" || code === "bad_reply";
}

/** @param {RankboardError} error */
function throwUnlessPassing(error) {
  if (!error.passing) throw error;
}

/** @template R @param {() => R} action */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/**
 * Doubles up to 15 s. It is uneven, so that a restarted server's callers do not return at once.
 * @param {number} failures @param {number} first @param {RankboardError} error
 */
function backoff(failures, first, { retryAfter }) {
  const wait = Math.min(first * 2 ** (failures - 1), 15 * SECOND) * (0.5 + Math.random() / 2);
  return Math.max(wait, Math.min(retryAfter * SECOND, HOUR));
}

/** @param {number} milliseconds @param {AbortSignal} [signal] @returns {Promise<void>} */
function pause(milliseconds, signal) {
  return new Promise((resume) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resume();
    };
    const timer = setTimeout(end, milliseconds);
    signal?.addEventListener("abort", end);
    if (signal?.aborted) end();
  });
}

/** Not `randomUUID`, which a page without HTTPS lacks. */
function randomKey() {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}
