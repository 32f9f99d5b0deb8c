// Everything that a person sets going: a button, a form or a dialog. Each runs once at a time,
// shows that it is working, and puts a failure beside itself.

import { RankboardError } from "../../client.js";
import { byId, h, setAttributes } from "../../shared/dom.js";
import { heldKey } from "./key.js";
import { rememberFocus } from "./regions.js";
import { Scope } from "./scope.js";
import { button } from "./ui.js";
import { explain } from "./wording.js";

/** @import { Content } from "./ui.js" */
/** @typedef {string | undefined | void} Note What to say once it is done. */

const [TOAST_MILLISECONDS, LETTER_MILLISECONDS] = [6000, 80];
// These mean that what was on show is out of date.
const STALE_STATUSES = [404, 409];

/** @type {ReturnType<typeof setTimeout> | undefined} */
let toastTimer;

export function toast(text = "") {
  const shown = /** @type {HTMLElement} */ (byId("toast"));
  const lasts = Math.max(TOAST_MILLISECONDS, text.length * LETTER_MILLISECONDS);
  shown.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => shown.replaceChildren(), lasts);
}

/** An error that the page finds by itself. @param {string} detail @param {string} [field] */
export function mistake(detail, field) {
  return new RankboardError({ code: "invalid_input", detail, field });
}

/** For one dialog, so that trying again after a lost reply counts once. */
export const idempotencyHeader = () => ({
  "idempotency-key": crypto.getRandomValues(new Uint32Array(4)).join("-"),
});

/**
 * A button that does `job`. With `done`, it then stays in place under that label, and is spent.
 * @param {string} label @param {() => Promise<Note>} job
 * @param {{ done?: string } & Record<string, unknown>} [attributes]
 */
export function action(label, job, { done, ...attributes } = {}) {
  const alert = h("span", { role: "alert" });
  const control = button(
    label,
    async () => {
      if (!(await attempt(control, alert, label, job)) || !done) return;
      // A shorter label would shift its row under the pointer.
      control.style.minWidth = `${control.getBoundingClientRect().width}px`;
      control.textContent = done;
      control.ariaDisabled = "true";
    },
    attributes,
  );
  return h("span", { class: "action" }, control, alert);
}

/**
 * @typedef {object} Form
 * @property {Content} [fields]
 * @property {string} verb
 * @property {boolean} [danger]
 * @property {(given: Record<string, string>) => Promise<Note>} run
 */

/**
 * @param {Form & { beside?: Content, title?: string, onDone?: () => void }} options
 * @returns {HTMLFormElement}
 */
export function form({ fields, verb, danger, run, beside, title = verb, onDone }) {
  const alert = h("p", { role: "alert" });
  const submit = h("button", { class: danger ? "primary danger" : "primary" }, verb);
  const footer = h("footer", {}, alert, beside, submit);
  const element = h("form", { class: "form" }, fields, footer);
  // The second click of a double one may land on a dialog that the first has just opened.
  submit.addEventListener("click", (/** @type {MouseEvent} */ event) => {
    if (event.detail > 1) event.preventDefault();
  });
  element.addEventListener("invalid", (/** @type {Event} */ { target }) => reveal(target), true);
  element.addEventListener("submit", async (/** @type {Event} */ event) => {
    event.preventDefault();
    footer.prepend(alert);
    clearFailure(element);
    const given = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element)));
    const job = () =>
      run(given).catch((error) => (pointOut(element, alert, error.field), Promise.reject(error)));
    if (await attempt(submit, alert, title, job)) onDone?.();
  });
  return element;
}

/** @param {HTMLFormElement | null} element */
export function clearFailure(element) {
  for (const it of element?.querySelectorAll("[aria-invalid]") ?? []) it.ariaInvalid = null;
  element?.querySelector("footer > [role=alert]")?.replaceChildren();
}

/**
 * A form in a dialog that is made for this one use, so it can only act on what it names.
 * `build` gets the dialog's own scope, which ends when it closes.
 * @param {Scope} parent
 * @param {(scope: Scope) => Form & { title: string, text?: Content, stays?: boolean }} build
 */
export function ask(parent, build) {
  const [scope, restoreFocus] = [new Scope(parent), rememberFocus()];
  if (scope.signal.aborted) return;
  const { title, text, stays, fields, ...rest } = build(scope);
  const close = () => scope.end();
  const content = form({
    ...rest,
    title,
    fields: [
      h("h2", { dir: "auto" }, title),
      text && h("p", { class: "muted" }, text),
      fields,
    ].flat(),
    beside: button(stays ? "Close" : "Cancel", close),
    onDone: stays ? undefined : close,
  });
  const dialog = h("dialog", { "aria-label": title, onclose: close }, content);
  scope.onEnd(() => {
    dialog.remove();
    restoreFocus();
  });
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Says whether `job` ran and succeeded. If its control has gone meanwhile, a toast tells how it
 * went.
 * @param {HTMLElement} control @param {HTMLElement} alert @param {string} title
 * @param {() => Promise<Note>} job
 */
async function attempt(control, alert, title, job) {
  if (control.ariaDisabled) return false;
  const key = heldKey();
  // Not `disabled`, which would drop the keyboard's focus.
  setAttributes(control, { "aria-disabled": "true", "aria-busy": "true" });
  alert.textContent = "";
  try {
    const note = await job();
    if (note && key === heldKey()) toast(note);
    return true;
  } catch (error) {
    if (!(error instanceof RankboardError)) throw error;
    const holder = control.closest("form");
    const text = explain(error, holder);
    // A button that was out of date is about to be redrawn, and its alert would go with it.
    if (alert.isConnected && (holder || !STALE_STATUSES.includes(error.status))) {
      alert.textContent = text;
      alert.scrollIntoView({ block: "nearest" });
    } else if (key === heldKey()) toast(`${title.replace(/\?$/, "")}: ${text}`);
    return false;
  } finally {
    setAttributes(control, { "aria-disabled": null, "aria-busy": null });
  }
}

/**
 * Marks the input that an error names. Among the settings, which are long, the alert moves to it.
 * @param {HTMLFormElement} element @param {HTMLElement} alert @param {string | null} [field]
 */
function pointOut(element, alert, field) {
  const names = [field, field?.split(/[.[]/)[0]];
  const input = names
    .map((name) => name && element.querySelector(`[name="${CSS.escape(name)}"]`))
    .find(Boolean);
  if (!(input instanceof HTMLElement)) return;
  input.ariaInvalid = "true";
  if (input.closest(".groups")) (input.closest(".ticks") ?? input.closest(".field"))?.append(alert);
  reveal(input);
  input.focus();
}

/** @param {EventTarget | null} input */
function reveal(input) {
  if (input instanceof Element) input.closest("details")?.setAttribute("open", "");
}
