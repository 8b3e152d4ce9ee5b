// The name that goes into the log with each decision. It is typed, and so is not authentication.

import { showDialog } from "./dialog.js";
import { element } from "./dom.js";

// A cookie, since the browser's other stores belong to one port, and each start of the server takes a new one.
const COOKIE = "leukodiff_reviewer";
const KEPT_S = 365 * 24 * 3600;

export const reviewer = new EventTarget();
reviewer.name = decodeURIComponent(document.cookie.match(`(?:^|; )${COOKIE}=([^;]*)`)?.[1] ?? "");

export function nameField(value = reviewer.name) {
  const rules = { required: true, pattern: ".*\\p{L}.*", title: "A name, with letters in it", maxlength: 200 };
  return element("label", {}, "Your name", element("input", { name: "reviewer", value, autofocus: true, ...rules }));
}

export function takeName(form) {
  reviewer.name = form.elements.reviewer.value.toWellFormed().trim().replace(/\s+/g, " ");
  document.cookie = `${COOKIE}=${encodeURIComponent(reviewer.name)}; Path=/; Max-Age=${KEPT_S}; SameSite=Strict`;
  reviewer.dispatchEvent(new Event("change"));
}

export const haveName = async () => Boolean(reviewer.name) || askName();

export async function askName() {
  const why = element("p.muted", {}, "The history records each decision under this name.");
  const form = await showDialog({ title: "Who is reviewing?", body: [nameField(), why], confirm: "Continue" });
  if (form) takeName(form);
  return Boolean(form);
}
