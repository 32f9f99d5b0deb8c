// The key, which lasts as long as the tab, and the calls that carry it.

import { RankboardError } from "../client.js";
import { ROOT, server } from "../shared/api.js";
import { byId } from "../shared/dom.js";
import { dialog } from "./dialog.js";

const STORED_AS = `rankboard key for ${ROOT.pathname}`;

let held = stored((storage) => storage.getItem(STORED_AS));

export const token = () => held;
export const client = () => server(token());
export const get = (path, query) => client().request("GET", path, { query });
export const call = (method, path, options) => client().send(method, path, options);

/** For a read that the next view repeats, and whose failure the table reports. */
export function orNothing(error) {
  if (!(error instanceof RankboardError)) throw error;
}

/** Asks the server who we are. A key that it no longer takes is dropped. */
export async function identify() {
  const { role } = await get("whoami").catch((error) => {
    if (error.status !== 401 || !token()) throw error;
    use(null);
    return get("whoami");
  });
  document.body.dataset.role = role;
  byId("sign-in").hidden = role !== "stranger";
  byId("sign-out").hidden = !token();
}

function use(key) {
  held = key;
  stored((storage) => (key ? storage.setItem(STORED_AS, key) : storage.removeItem(STORED_AS)));
  dispatchEvent(new Event("keychange"));
}

/** A browser that blocks cookies blocks storage too. There the key lasts until a reload. */
function stored(action) {
  try {
    return action(sessionStorage);
  } catch {
    return null;
  }
}

dialog("key", {
  async submit(fields) {
    const key = fields.get("key").trim();
    await server(key).request("GET", "whoami");
    use(key);
  },
});

byId("sign-out").addEventListener("click", () => use(null));
