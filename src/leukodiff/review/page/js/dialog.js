import { element } from "./dom.js";

/**
 * Show a modal dialog. Resolves to its form if `confirm` was pressed, and to null if it was dismissed. `foot` stands
 * beside the buttons, where it needs no scrolling. `submit(form)` may keep the dialog open by throwing an error.
 */
export function showDialog({ title, body, foot, confirm, submit, wide = false }) {
  const dismiss = element("button", { type: "button", onclick: () => dialog.close() }, confirm ? "Cancel" : "Close");
  const accept = confirm && element("button.primary", { value: "confirmed" }, confirm);
  const problem = element("p.flag.urgent", { role: "alert", hidden: true });
  const form = element(
    "form",
    { method: "dialog", autocomplete: "off" },
    element("h2", {}, title),
    element("div.dialog-body", {}, body),
    problem,
    element("div.dialog-buttons", {}, foot, dismiss, accept),
  );
  const dialog = element(wide ? "dialog.wide" : "dialog", { "aria-label": title }, form);
  let isSubmitting = false;
  async function trySubmit(event) {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    try {
      await submit(form);
      dialog.close("confirmed");
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
    isSubmitting = false;
  }
  if (submit) form.addEventListener("submit", trySubmit);
  let byMouse = false;
  dialog.addEventListener("click", ({ detail }) => (byMouse = detail > 0), { capture: true });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      // The browser gives the focus back to the button that opened the dialog, where Enter would open it again.
      if (byMouse && document.activeElement.matches("button")) document.activeElement.blur();
      resolve(dialog.returnValue === "confirmed" ? form : null);
    });
  });
}

/** Ask a question whose safe answer is no: Cancel has the focus, so a hasty Enter agrees to nothing. */
export async function confirm(title, text, yes) {
  return Boolean(await showDialog({ title, body: element("p", {}, text), confirm: yes }));
}
