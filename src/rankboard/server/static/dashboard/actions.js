// What the dialogs do: create a board, remove, ban, export and embed.

import { ROOT, boardPath } from "../shared/api.js";
import { byId, h } from "../shared/dom.js";
import { dialog } from "./dialog.js";
import { linkTo, place, ranking } from "./place.js";
import { chosen } from "./player.js";
import { call, get } from "./session.js";

dialog("create", {
  async submit(fields) {
    const { board, title, ...given } = Object.fromEntries(fields);
    const body = {
      ...given,
      title: title || null,
      decimals: Number(given.decimals),
      periods: fields.getAll("periods"),
      segments: given.segments.split(/[\s,]+/).filter(Boolean),
      private: fields.has("private"),
      blind: fields.has("blind"),
    };
    const { status } = await call("PUT", boardPath(board), { body });
    location.hash = linkTo({ board });
    dispatchEvent(new Event("boardschange"));
    return status === 201 ? `Created ${board}` : `${board} was there already`;
  },
});

// Fixed when a dialog opens, so that it acts on whom it names, whatever happens behind it.
let target;

function aim(form) {
  const { player, name } = chosen();
  target = { ...place(), player, label: name ? `${name} (${player})` : player };
  form.querySelector("bdi").textContent = target.label;
}

dialog("remove", {
  open(form) {
    aim(form);
    const from = target.period ? `the period on show (${target.period})` : "every open period";
    byId("remove-effect").textContent = `Their entry is taken from ${from}. They may score again.`;
  },
  async submit() {
    const { board, player, period, label } = target;
    await call("DELETE", boardPath(board, "players", player), { query: { period } });
    return `Removed ${label}`;
  },
});

dialog("ban", {
  open: aim,
  async submit() {
    await call("PUT", boardPath(target.board, "bans", target.player));
    return `Banned ${target.label}`;
  },
});

const attemptInBans = dialog("bans", { open: () => listBans(place().board) });

async function listBans(board, cursor) {
  if (!cursor) byId("banned").replaceChildren();
  const { players, next } = await get(boardPath(board, "bans"), { cursor });
  for (const player of players) {
    const lift = async () => {
      await call("DELETE", boardPath(board, "bans", player));
      row.remove();
    };
    const row = h("li", {},
      h("bdi", {}, player),
      h("button", { type: "button", onclick: () => attemptInBans(lift) }, "Lift ban"),
    );
    byId("banned").append(row);
  }
  byId("more-bans").hidden = !next;
  byId("more-bans").onclick = () => attemptInBans(() => listBans(board, next));
}

dialog("export", {
  // A link cannot carry the key, so the file is fetched and then handed over.
  async submit(fields) {
    const { board, period, segment } = place();
    const query = { format: fields.get("format"), ...ranking() };
    const reply = await call("GET", boardPath(board, "export"), { query });
    const href = URL.createObjectURL(await reply.blob());
    const name = [board, period, segment].filter(Boolean).join("-");
    h("a", { href, download: `${name}.${query.format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
});

dialog("embed", {
  open(form) {
    const quote = (text) => text.replace(/[&"<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
    const attributes = Object.entries({ board: place().board, ...ranking() })
      .filter(([, value]) => value)
      .map(([name, value]) => `${name}="${quote(value)}"`);
    form.elements.html.value =
      `<script type="module" src="${new URL("static/rankboard.js", ROOT)}"></script>\n` +
      `<rankboard-table ${attributes.join(" ")}></rankboard-table>`;
    form.elements.html.select();
  },
  async submit(fields) {
    if (!navigator.clipboard) throw new Error("Without HTTPS, copy the text by hand");
    await navigator.clipboard.writeText(fields.get("html"));
    return "Copied";
  },
});
