// The page is a tree of regions. The key decides the whole of it, and the address what lies within.

import { server } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { boardPage } from "./board/page.js";
import { ask, toast } from "./core/actions.js";
import { heldKey, useKey, whyKeyChanged } from "./core/key.js";
import { linkTo, place } from "./core/place.js";
import { failure, fill, keyed, loading, panel } from "./core/regions.js";
import { Scope } from "./core/scope.js";
import { announce } from "./core/topics.js";
import { button, field, input, message } from "./core/ui.js";
import { newBoardPage } from "./settings/create.js";
import { sidebar } from "./sidebar.js";

/** @import { BoardList } from "./sidebar.js" */

/**
 * Who is looking. Controls show only for those who may use them, but the server is what enforces
 * it.
 * @typedef {{ role: string | null, isAdmin: boolean, hasKey: boolean, signIn: () => void }} Viewer
 */

const LIST_MILLISECONDS = 10_000;

document.body.prepend(keyed(new Scope(), heldKey, session));

/** Nothing that was read under one key outlasts it. @param {Scope} scope */
function session(scope) {
  /** @type {Viewer} */
  const viewer = { role: null, isAdmin: false, hasKey: false, signIn: () => signIn(scope) };
  const main = h("main", { tabindex: -1 }, loading());
  toast(whyKeyChanged());
  document.title = "rankboard";
  const identify = scope.keepFresh(
    [],
    async () => {
      /** @type {{ role: string }} */
      const { role } = await scope.read("whoami");
      if (viewer.role) return;
      Object.assign(viewer, {
        role,
        isAdmin: role === "admin",
        hasKey: ["admin", "write"].includes(role),
      });
      announce("state");
      fill(
        main,
        keyed(
          scope,
          () => place().board ?? [place().screen],
          (own) => page(own, viewer),
        ),
      );
    },
    (error) =>
      viewer.role ||
      fill(
        main,
        failure(error, () => identify()),
      ),
  );
  const skip = button("Skip to the board", () => main.focus(), { class: "skip primary" });
  return [skip, sidebar(scope, viewer), main];
}

/** @param {Scope} scope @param {Viewer} viewer */
function page(scope, viewer) {
  const { board, screen } = place();
  document.title = "rankboard";
  scrollTo(0, 0);
  if (board) return boardPage(scope, viewer, board);
  if (screen === "new" && viewer.hasKey) return newBoardPage(scope);
  const load = () => /** @type {Promise<BoardList>} */ (scope.read("leaderboards", { size: 1 }));
  return panel(
    scope,
    load,
    ({ boards: [first] }) => {
      if (first) return void location.replace(linkTo({ board: first.name }));
      const create = h(
        "a",
        { class: "button primary", href: linkTo({ screen: "new" }) },
        "Create a board",
      );
      return h(
        "section",
        { class: "card notice" },
        viewer.hasKey
          ? message("No boards yet", "Create one here, from the command line or over HTTP.", create)
          : message(
              "No public boards",
              "Sign in to see private boards, or to create one.",
              button("Sign in", viewer.signIn, { class: "primary" }),
            ),
      );
    },
    { every: LIST_MILLISECONDS },
  );
}

/** @param {Scope} parent */
function signIn(parent) {
  ask(parent, (scope) => ({
    title: "Sign in",
    text: "Use the admin key, the write key or a player token. This tab keeps it until you sign out or close it.",
    fields: field("Key or token", input("key", { type: "password", required: true })),
    verb: "Sign in",
    async run({ key }) {
      await scope.during(server(key.trim()).request("GET", "whoami"));
      useKey(key.trim());
    },
  }));
}
