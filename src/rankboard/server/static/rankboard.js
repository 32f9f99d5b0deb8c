// <rankboard-table board="blitz">: a live leaderboard for any page. See docs/embedding.md.

import { h, setText } from "./shared/dom.js";
import { columnsOf } from "./shared/format.js";
import { follow } from "./table/feed.js";
import { whyEmpty, whyFailed } from "./table/messages.js";
import { Rows } from "./table/rows.js";
import { sheet } from "./table/style.js";

class RankboardTable extends HTMLElement {
  static observedAttributes = [
    ...["board", "top", "page", "period", "ago", "segment"],
    ...["player", "around", "token", "public", "selectable"],
  ];

  #frame = h("div", { class: "frame" });
  #message = h("div", { class: "message", part: "message", role: "status", hidden: true });
  #status = h("div", { class: "status", part: "status", role: "status" });
  #rows = null;
  #stop = null;
  #restarting = false;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#frame, this.#message, this.#status);
  }

  connectedCallback() {
    this.#restart();
  }

  disconnectedCallback() {
    this.#restart();
  }

  attributeChangedCallback(name, before, after) {
    if (before === after) return;
    // One board's rows must not stand in for another's while it connects.
    if (name === "board") this.#say();
    // Nor should rows slide from one ranking into another. A new player is the same ranking.
    else if (name !== "player") this.#rows = null;
    this.#restart();
  }

  /** Attributes that change together cost one connection. */
  async #restart() {
    if (this.#restarting) return;
    this.#restarting = true;
    await null;
    this.#restarting = false;
    this.#stop?.();
    this.#stop = null;
    if (!this.isConnected || !this.#get("board")) return this.removeAttribute("state");

    const get = (name) => this.#get(name);
    const ranking = { period: get("period"), ago: get("ago"), segment: get("segment") };
    const viewer = { player: get("player"), around: get("around") ?? 2 };
    if (this.hasAttribute("public")) viewer.public = true;
    const source = { board: get("board"), token: get("token"), page: get("page"), ranking, viewer };
    this.#stop = follow(
      { ...source, top: get("top") ?? 10 },
      (update) => this.#show(update),
      (problem) => this.#fail(problem),
    );
    this.#enter("connecting");
  }

  #get(name) {
    return this.getAttribute(name) || null;
  }

  #show({ view, settings, entries }) {
    const unique = new Map([...view.around, ...entries].map((entry) => [entry.player, entry]));
    const shown = [...unique.values()].sort((a, b) => a.position - b.position);
    if (shown.length) {
      this.#rowsFor(settings, settings.title ?? view.board).show(shown, this.#get("player"));
    } else {
      this.#say(...whyEmpty(view));
    }
    this.#enter("live");
    this.#emit("view", { view, settings, entries: shown });
  }

  /** The same rows for as long as the columns are the same, which a reconnection may change. */
  #rowsFor(settings, label) {
    const columns = columnsOf(settings);
    if (JSON.stringify(columns) !== JSON.stringify(this.#rows?.columns)) {
      const select = (player) => this.#emit("select", { player });
      this.#say();
      this.#rows = new Rows(columns, label, this.hasAttribute("selectable") && select);
      this.#frame.append(this.#rows.table);
    }
    return this.#rows;
  }

  #fail(problem) {
    if (!(problem.passing && this.#rows)) this.#say(...whyFailed(problem, this.#get("token")));
    this.#enter(problem.passing ? "reconnecting" : "error", problem);
  }

  /** Takes the rows away, and shows a message if there is one. */
  #say(heading, sentence) {
    this.#rows = null;
    this.#frame.replaceChildren();
    this.#message.hidden = !heading;
    if (!heading || this.#message.textContent === heading + sentence) return;
    this.#message.replaceChildren(h("strong", {}, heading), h("span", {}, sentence));
  }

  #enter(state, error = null) {
    setText(this.#status, state === "reconnecting" && this.#rows ? "Reconnecting…" : "");
    if (this.getAttribute("state") === state) return;
    this.setAttribute("state", state);
    this.#emit("state", { state, error });
  }

  #emit(name, detail) {
    this.dispatchEvent(new CustomEvent(`rankboard-${name}`, { detail, bubbles: true }));
  }
}

if (!customElements.get("rankboard-table")) {
  customElements.define("rankboard-table", RankboardTable);
}
