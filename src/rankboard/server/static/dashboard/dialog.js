// Forms in dialogs, and the note that confirms what one did.

import { byId } from "../shared/dom.js";

let toastTimer;

/**
 * Wires up a dialog and its `data-opens` buttons. `submit` may return a note to show; if it fails,
 * the dialog stays open with the reason. Returns a function that runs any other action likewise.
 */
export function dialog(id, { open, submit }) {
  const element = byId(id);
  const form = element.querySelector("form");
  const alert = element.querySelector("[role=alert]");
  let busy = false;

  async function attempt(action) {
    if (busy) return;
    busy = true;
    alert.textContent = "";
    try {
      await action();
    } catch (error) {
      alert.textContent = `${error.message}.`;
    }
    busy = false;
  }

  for (const button of document.querySelectorAll(`[data-opens="${id}"]`)) {
    button.addEventListener("click", () => {
      element.showModal();
      attempt(() => open?.(form));
    });
  }
  element.querySelector("[data-closes]").addEventListener("click", () => element.close());
  element.addEventListener("close", () => form.reset());
  onSubmit(form, (fields) =>
    attempt(async () => {
      toast(await submit(fields));
      element.close();
    }),
  );
  return attempt;
}

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action(new FormData(form));
  });
}

function toast(text = "") {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 4000);
}
