// Start a specimen, or add to a stored one: with files, the camera or a phone.

import { getJson, postJson } from "/page/js/api.js";
import { confirm, showDialog } from "/page/js/dialog.js";
import { byId, element, fill } from "/page/js/dom.js";
import { showBanner } from "/page/js/notices.js";
import { haveName, reviewer } from "/page/js/reviewer.js";
import { start } from "/page/js/start.js";
import { number, some } from "/page/js/words.js";
import { API, askToAmend, showLinks, telling } from "./shared.js";
import { explainPhones, invitePhone } from "./invitation.js";
import { Picker } from "./picker.js";
import { follow, upload, withProgress } from "./sending.js";

const POLL_MS = 2000;
const LEFT_OUT_SHOWN = 8;
const form = byId("new-details");
let stored = null; // the key and summary of the specimen that is added to

showLinks();
// A barcode reader ends with Enter, which must lead to the next field and start nothing.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  const fields = [...form.elements];
  fields[fields.indexOf(event.target) + 1]?.focus();
});
byId("choices").addEventListener("submit", (event) => event.preventDefault());

start(async (_, query) => {
  const about = await getJson(`${API}/about`);
  const attempt =
    query.has("attempt") && (await getJson(`${API}/attempts/${encodeURIComponent(query.get("attempt"))}`));
  const key = attempt?.specimen ?? query.get("specimen");
  if (key) await showStored(encodeURIComponent(key));
  const picker = new Picker(byId("picker"), about.most_bytes);
  picker.addEventListener("change", () => (byId("count").disabled = !picker.files.length));
  byId("count").addEventListener(
    "click",
    telling(() => countFiles(picker.files)),
  );
  byId("go-live").addEventListener("click", telling(goLive));
  byId("from-phone").addEventListener("click", telling(about.takes_phones ? fromPhone : explainPhones));
  byId("discard").addEventListener("click", telling(discard));
  if (attempt) await telling(() => takeUp(attempt))();
});

async function showStored(key) {
  const { summary, count, run, revision } = await getJson(`/api/specimens/${key}`);
  const { details } = summary;
  if (!stored) setInterval(() => document.hidden || catchUp().catch(() => {}), POLL_MS);
  stored = { key, summary, run, revision };
  byId("title").textContent = `Add to ${details.specimen_id}`;
  document.title = `Add to ${details.specimen_id} · leukodiff`;
  const facts = {
    Patient: [details.patient_id, details.patient_name].filter(Boolean).join(" · ") || "not given",
    Pictures: number(count.sources.length),
    Leukocytes: number(summary.leukocytes),
    State: summary.status,
  };
  fill(
    byId("stored-facts"),
    Object.entries(facts).flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]),
  );
  byId("to-review").href = `/?specimen=${key}`;
  byId("discard").hidden = count.sources.length > 0 || summary.versions.length > 0;
  byId("second-film").parentElement.hidden = !count.sources.length;
  form.hidden = byId("target").hidden = true;
  byId("stored").hidden = false;
  dispatchEvent(
    new CustomEvent("stored", {
      detail: `${some(count.sources.length, "picture")} and ${some(summary.leukocytes, "leukocyte")} so far.`,
    }),
  );
}

/** A phone may be sending pictures. */
async function catchUp() {
  const { key, run, revision } = stored;
  const news = await getJson(`/api/specimens/${key}/changes?run=${run}&since=${revision}`);
  if (news.revision !== revision) await showStored(key);
}

/** Resolves to what the server needs to know, or to null if the user thinks again. */
async function settle(choices) {
  if (stored) {
    const amending = await askToAmend(stored.summary);
    if (amending === false || !(await haveName())) return null;
    return { reviewer: reviewer.name, second_film: byId("second-film").checked, amending, choices };
  }
  if (!form.reportValidity()) return null;
  const sent = { details: Object.fromEntries(new FormData(form)), choices };
  const { twin, stranger } = await postJson(`${API}/new/check`, sent);
  if (twin) {
    const link = element("a", { href: `/new?specimen=${twin}` }, "add to that specimen");
    const body = element(
      "p",
      {},
      `${sent.details.specimen_id} is in the worklist already. Check the id, or `,
      link,
      ".",
    );
    if (!(await showDialog({ title: "This id is taken", body, confirm: "Make a second specimen" }))) return null;
  }
  if (stranger) {
    const [specimenId, name, born] = stranger;
    const who = [name, born && `born ${born}`].filter(Boolean).join(", ");
    const text = `In specimen ${specimenId}, patient id ${sent.details.patient_id} is ${who}. The two will not be merged.`;
    if (!(await confirm("Is this the right patient?", text, "Go on"))) return null;
  }
  return sent;
}

async function countFiles(files) {
  const options = byId("choices");
  if (!options.checkValidity()) {
    options.parentElement.open = true;
    return options.reportValidity();
  }
  const { cells, mpp, crops } = options.elements;
  const sent = await settle({
    cells: Number(cells.value) || cells.value.trim() || null,
    mpp: mpp.value.trim() ? Number(mpp.value.replace(",", ".")) : null,
    crops: crops.checked,
  });
  if (!sent) return;
  const address = stored ? `${API}/specimens/${stored.key}/count` : `${API}/new/count`;
  const before = location.href;
  const work = async (progress) => {
    const job = await postJson(address, { ...sent, upload: await upload(API, files, progress) });
    history.replaceState(null, "", `?attempt=${job.id}`); // so that a reload goes on following it
    return follow(API, job.id, progress).finally(() => history.replaceState(null, "", before));
  };
  await review(await withProgress("Counting", work));
}

async function review(result) {
  if (!result) return;
  const { left_out: leftOut } = result;
  if (leftOut.length) {
    const more =
      leftOut.length > LEFT_OUT_SHOWN && `and ${leftOut.length - LEFT_OUT_SHOWN} more, which the report names.`;
    const body = [...leftOut.slice(0, LEFT_OUT_SHOWN), more].filter(Boolean).map((text) => element("p", {}, text));
    await showDialog({ title: "Counted, but something was left out", body });
  }
  location.assign(`/?specimen=${result.specimen}`);
}

/** A count that was begun earlier: it is still running, or it failed. */
async function takeUp({ id, typed, cause, is_running }) {
  for (const [name, value] of Object.entries(typed)) if (form.elements[name]) form.elements[name].value = value;
  if (is_running) return review(await withProgress("Counting", (progress) => follow(API, id, progress)));
  const forget = telling(async () => {
    await postJson(`${API}/attempts/${id}/forget`, {});
    location.assign("/");
  });
  showBanner("attempt", "warning", `Not counted. ${cause}`, { "Take it off the worklist": forget });
}

async function goLive() {
  if (stored) return location.assign(`/live?specimen=${stored.key}`);
  const sent = await settle({ cells: Number(byId("target").querySelector("select").value) });
  if (sent) location.assign(`/live?specimen=${(await postJson(`${API}/new/empty`, sent)).specimen}`);
}

async function fromPhone() {
  if (!stored) {
    const sent = (await haveName()) && (await settle({}));
    if (!sent) return;
    const { specimen } = await postJson(`${API}/new/empty`, sent);
    history.replaceState(null, "", `?specimen=${specimen}`);
    await showStored(specimen);
  }
  const addition = await settle({});
  if (addition && (await invitePhone(stored.key, addition))) location.assign(`/?specimen=${stored.key}`);
}

async function discard() {
  if (!(await confirm("Discard this specimen?", "It has no pictures. Its details are deleted.", "Discard"))) return;
  await postJson(`${API}/specimens/${stored.key}/discard`, {});
  location.assign("/");
}
