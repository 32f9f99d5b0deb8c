// The page only asks and shows: the server holds the secret and does the scoring.

import { call, pause, retryKey } from "./calls.js";
import { recall, save } from "./saved.js";
import { explainTies } from "./ties.js";

const $ = (id) => document.getElementById(id);
const gameId = new URLSearchParams(location.search).get("game");
const gamePath = `/games/${encodeURIComponent(gameId)}`;
const guessesPath = `${gamePath}/guesses`;
const KEYS = [..."1234567890"];

let slots = Array(6).fill(null);
let table;
let revealing;

// Strings are appended as text, so nothing that a player types can become markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (onclick, ...children) => element("button", { type: "button", onclick }, ...children);
const count = (n, one, many) => `${n} ${n === 1 ? one : many}`;
const report = (error) => ($("error").textContent = error.message);
const ask = (path, body) => call(path, { body, token: recall(gamePath), status: $("waiting") });

function onSubmit(form, action) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    $("error").textContent = "";
    await action(form.elements).catch(report);
    form.ariaBusy = null;
  };
}

function setSlots(emoji) {
  slots = [...emoji];
  slots.forEach((held, place) => {
    const slot = $("slots").children[place];
    slot.textContent = held;
    slot.ariaLabel = `Place ${place + 1}: ${held ?? "empty"}`;
    slot.classList.toggle("next", place === slots.indexOf(null));
  });
  $("send").disabled = slots.includes(null);
}

function put(place, emoji) {
  if (place >= 0) setSlots(slots.with(place, emoji));
}

function showGuess({ emoji, score }) {
  const meter = element("meter", { max: 600, value: score, ariaHidden: "true" });
  const row = button(() => setSlots(emoji), emoji.join(" "), meter, element("b", {}, score));
  $("guesses").prepend(element("li", {}, row));
  $("past").hidden = false;
}

function showPalette(palette) {
  const pick = (emoji) => put(slots.indexOf(null), emoji);
  const hint = (i) => element("kbd", { className: "keys", ariaHidden: "true" }, KEYS[i]);
  $("slots").append(...slots.map((_, place) => button(() => put(place, null))));
  $("palette").append(...palette.map((emoji, i) => button(() => pick(emoji), emoji, hint(i))));
  setSlots(slots);

  // A click takes no focus, so that Enter then guesses instead of pressing that button again.
  $("play").onmousedown = $("guesses").onmousedown = (event) => event.preventDefault();
  document.onkeydown = (event) => {
    if ($("play").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    if (KEYS.includes(event.key)) pick(palette[KEYS.indexOf(event.key)]);
    else if (event.key === "Backspace") put(slots.findLastIndex(Boolean), null);
    else if (event.key === "Enter" && !event.target.closest("a, button")) $("send").click();
    else return;
    event.preventDefault();
  };
}

function showView({ status, members, attempts, around, top }) {
  const [best] = top;
  const mine = around.find((entry) => entry.player === table.getAttribute("player"));
  $("rank").textContent = mine ? `Rank ${mine.rank}` : "";
  $("counts").textContent =
    `${count(members, "player", "players")}, ${count(attempts, "guess", "guesses")}`;
  // Asking also closes a game that was won just as its process died.
  if (status === "closed" || best?.score === "600") revealing ??= reveal().catch(report);
  if (status !== "closed") return;
  $("join").hidden = $("play").hidden = $("clock").hidden = true;
  $("over").hidden = false;
  $("outcome").textContent = best ? `🏆 ${best.name} wins with ${best.score}` : "Nobody guessed";
  $("ties").replaceChildren(...explainTies(top).map((text) => element("p", {}, text)));
}

async function reveal() {
  let game;
  // The process that answers may see the end a moment after the one that told us of it.
  while (!(game = await ask(gamePath)).secret) await pause();
  $("secret").append(...game.secret.map((emoji) => element("span", {}, emoji)));
  $("answer").hidden = false;
}

function runClock(secondsLeft) {
  const end = Date.now() + secondsLeft * 1000;
  setInterval(() => {
    const left = Math.max(0, Math.ceil((end - Date.now()) / 1000));
    $("clock").textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  }, 200);
}

// A guess is saved until it is answered, so that a reload can send it again under the same key.
async function send(guess) {
  save(guessesPath, JSON.stringify(guess));
  try {
    return await ask(guessesPath, guess);
  } finally {
    save(guessesPath, null);
  }
}

async function takeSeat() {
  const waiting = recall(guessesPath);
  if (waiting) await send(JSON.parse(waiting)).catch(report);
  const me = await ask(`${gamePath}/me`);
  me.guesses.forEach(showGuess);
  table.setAttribute("player", me.id);
  document.activeElement.blur(); // a hidden button keeps the focus, and Enter, until the next frame
  $("join").hidden = true;
  $("play").hidden = !$("over").hidden;
}

async function enterRoom() {
  const game = await ask(gamePath);
  // This is all that the live table takes. It finds its server from its script's address.
  table = document.createElement("rankboard-table");
  table.setAttribute("board", game.board);
  table.setAttribute("top", 20);
  table.addEventListener("rankboard-view", (event) => showView(event.detail.view));
  $("room").append(table);
  $("room").hidden = false;
  showPalette(game.palette);
  runClock(game.seconds_left);
  try {
    if (recall(gamePath)) return await takeSeat();
  } catch (error) {
    if (error.status !== 401) throw error;
    save(gamePath, null);
  }
  $("join").hidden = Boolean(game.secret) || !$("over").hidden;
  $("join").elements.player.focus();
}

onSubmit($("start"), async ({ seconds, blind }) => {
  const game = await ask("/games", { seconds: Number(seconds.value), blind: blind.checked });
  location.search = `game=${game.id}`;
});

onSubmit($("join"), async ({ player }) => {
  // Another tab may have taken a seat since this one opened.
  if (!recall(gamePath)) {
    const seat = await ask(`${gamePath}/players`, { name: player.value, retry_key: retryKey() });
    save(gamePath, seat.token);
  }
  await takeSeat();
});

onSubmit($("play"), async () => {
  const emoji = slots;
  setSlots(slots.map(() => null)); // at once, so that a quick player can type on
  try {
    showGuess(await send({ emoji, retry_key: retryKey() }));
  } catch (error) {
    setSlots(emoji);
    throw error;
  }
});

$("start").hidden = Boolean(gameId);
if (gameId) {
  enterRoom().catch((error) => {
    report(error);
    $("start").hidden = false;
  });
}
