// The bar at the top of a specimen: who, what state, and whether everything is saved.

import { byId, element, fill } from "./dom.js";
import { showHistory } from "./history.js";
import { showKeys } from "./keys.js";
import { askName, reviewer } from "./reviewer.js";
import { sign } from "./signing.js";

const STATES = {
  unanswered: "? No answer",
  failed: "✕ Not saved",
  saving: "Saving…",
  typing: "Not saved yet",
  saved: "✓ Saved",
};

export function showHeader(page) {
  const { specimen, outbox, commands } = page;
  function draw() {
    const { details, status, signature, awaiting_second_signature, awaiting_review, undoable } = specimen.summary;
    const isFinal = Boolean(signature) && !awaiting_second_signature;
    const patient = element("span.muted", {}, [details.patient_id, details.patient_name].filter(Boolean).join(" · "));
    fill(byId("specimen-id"), details.specimen_id, patient);
    document.title = [details.specimen_id, details.patient_id, "leukodiff"].filter(Boolean).join(" · ");
    byId("status").textContent = status;
    byId("status").className = isFinal ? "pill good" : "pill";
    byId("reviewer").textContent = reviewer.name || "Enter your name";
    byId("undo").disabled = reviewer.name ? !undoable.includes(reviewer.name) : !undoable.length;
    byId("open-signing").disabled = isFinal;
    byId("open-signing").textContent = signature && !isFinal ? "Second signature…" : "Sign…";
    byId("open-signing").classList.toggle("primary", !awaiting_review && !isFinal);
    const holds = {
      unanswered: outbox.unanswered,
      failed: outbox.failed,
      saving: outbox.busy,
      typing: page.details.unsaved.length,
    };
    const state = Object.keys(holds).find((name) => holds[name]) ?? "saved";
    byId("saved").textContent = STATES[state];
    byId("saved").className = state;
  }
  for (const source of [specimen, outbox, reviewer, page.details]) source.addEventListener("change", draw);
  byId("reviewer").addEventListener("click", askName);
  byId("undo").addEventListener("click", () => commands.inTurn(() => commands.undo()));
  byId("open-history").addEventListener("click", () => showHistory(page));
  byId("open-keys").addEventListener("click", () => showKeys(page));
  byId("open-signing").addEventListener("click", () => commands.inTurn(() => sign(page)));
  byId("specimen-bar").hidden = false;
  draw();
}
