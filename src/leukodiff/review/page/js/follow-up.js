// Refer the film to a haematologist, and record that a critical result was phoned.

import { confirm, showDialog } from "./dialog.js";
import { byId, element, refill } from "./dom.js";
import { haveName, reviewer } from "./reviewer.js";
import { flagItem } from "./words.js";

export function showFollowUp(page) {
  const { specimen } = page;
  const button = (caption, act) => element("button", { onclick: () => act(page), "data-focus": act.name }, caption);
  const draw = () => {
    const { follow_up, is_referred, second_signature } = specimen.summary;
    refill(
      byId("follow-up"),
      follow_up.map((text) => element("p", {}, text)),
      !second_signature &&
        (is_referred ? button("Cancel the referral…", cancelReferral) : button("Refer to a haematologist…", refer)),
      button("Record a call…", recordCall),
    );
  };
  specimen.addEventListener("change", draw);
  draw();
}

export const NOT_PHONED = { severity: "urgent", message: "Critical result: no phone call is recorded." };

export function callReminder(page) {
  const item = flagItem(NOT_PHONED);
  item.append(element("button", { onclick: () => recordCall(page) }, "Record…"));
  return item;
}

/** Keeps a dialog open, with what was typed in it, if its action is not saved. */
const submitting = (send) => async (form) => {
  let refusal = "Not saved.";
  if (!(await send(form.elements, (message) => (refusal = message)))) throw new Error(refusal);
};

async function refer({ commands }) {
  if (!(await haveName())) return null;
  const question = element("textarea", { name: "question", rows: 3, maxlength: 10000, autofocus: true });
  const body = [
    element("p", {}, "The report stays preliminary until you have signed it, and a second person has too."),
    element("label", {}, "Your question, if you have one", question),
  ];
  const submit = submitting((_, onRefusal) => commands.record({ do: "refer", question: question.value, onRefusal }));
  return showDialog({ title: "Refer to a haematologist", body, confirm: "Refer", submit });
}

async function cancelReferral({ commands }) {
  if (!(await haveName())) return null;
  const agreed = await confirm("Cancel the referral?", "The report will then need only one signature.", "Cancel it");
  return agreed && commands.record({ do: "cancel_referral" });
}

export async function recordCall({ commands }) {
  if (!(await haveName())) return null;
  const now = new Date(Date.now() - 60_000 * new Date().getTimezoneOffset()).toISOString().slice(0, 16);
  const field = (caption, attributes) => element("label", {}, caption, element("input", attributes));
  const body = [
    element("p", {}, `${reviewer.name} phoned this result. The record goes on the report, and cannot be undone.`),
    field("Who took the call, and where", { name: "told", required: true, maxlength: 200, autofocus: true }),
    field("When", { name: "at", type: "datetime-local", required: true, value: now }),
    field("Note, such as “read back”", { name: "note", maxlength: 200 }),
  ];
  const submit = submitting(({ told, at, note }, onRefusal) =>
    commands.record({
      do: "call",
      told: told.value,
      at: at.value === now ? null : new Date(at.value),
      note: note.value,
      onRefusal,
    }),
  );
  return showDialog({ title: "Record a phone call", body, confirm: "Record", submit });
}
