// Count at the microscope. Frames go to the server one at a time, and all that the page shows is on disk already.

import { ApiError, getJson, postJson } from "/page/js/api.js";
import { byId, element, fill } from "/page/js/dom.js";
import { Specimen } from "/page/js/model.js";
import { hideBanner, showBanner } from "/page/js/notices.js";
import { start } from "/page/js/start.js";
import { fillDifferential } from "/page/js/summary.js";
import { flagItem, number } from "/page/js/words.js";
import { Camera } from "./camera.js";
import { API, askToAmend, telling } from "./shared.js";
import { isOwnCell, Latest } from "./latest.js";
import { showMarks, showState } from "./marks.js";
import { Sounds } from "./sounds.js";

const FRAME_MS = 45;
const MOST_BEHIND_MS = 1500;
const RETRY_MS = 2000;
const ANSWER_MS = 30_000;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class LiveCount {
  #isPaused = false;
  #isSending = false;
  #waiting = []; // frames
  #sitting = null;
  #turn = Promise.resolve();

  constructor(specimen, address, amending) {
    Object.assign(this, { specimen, address, amending });
    this.camera = new Camera(document.querySelector("video"), byId("camera"));
    this.latest = new Latest(specimen, (work) => this.#inTurn(work));
    byId("pause").addEventListener("click", () => this.togglePause());
    const end = { method: "POST", body: "{}", headers: { "Content-Type": "application/json" }, keepalive: true };
    addEventListener("pagehide", () => this.#sitting && fetch(`${address}/${this.#sitting}/end`, end).catch(() => {}));
    this.#pause(false);
  }

  /** Resolves to the number of leukocytes that is wanted, if one is. */
  async begin() {
    const { sitting, target, specimen } = await postJson(this.address, { amending: this.amending });
    this.#sitting = sitting;
    this.specimen.update(specimen);
    return target;
  }

  togglePause() {
    const resume = async () => {
      if (!this.#sitting) await this.begin();
      hideBanner("count");
      this.#pause(false);
    };
    return this.#isPaused ? telling(resume)() : this.#pause(true);
  }

  /** Frames are taken also while the server counts one, or a quick hand would pass a field unseen. */
  async run() {
    for (;;) {
      const began = performance.now();
      if (!this.#isPaused && this.camera.isWorking) await this.#takeFrame(began).catch((error) => this.#failed(error));
      else if (!this.#isSending) this.#showIdle(this.#isPaused ? "paused" : "waiting");
      // A slow computer gets fewer frames, and always has half of its time for the rest.
      const spent = performance.now() - began;
      await sleep(Math.max(spent, FRAME_MS * (1 + this.#waiting.length / 4) - spent));
    }
  }

  async #takeFrame(ms) {
    const frame = { ...(await this.camera.frames.take()), ms: Math.round(ms) };
    this.#waiting = [...this.#waiting.filter((older) => ms - older.ms < MOST_BEHIND_MS), frame];
    if (!this.#isSending) this.#sendWaiting();
  }

  async #sendWaiting() {
    this.#isSending = true;
    for (let frame; this.#sitting && (frame = this.#waiting.shift());) {
      await this.#inTurn(() => this.#sendFrame(frame)).catch((error) => this.#failed(error));
    }
    this.#isSending = false;
  }

  #inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }

  async #sendFrame(frame) {
    const address = `${this.address}/${this.#sitting}/frames?ms=${frame.ms}&revision=${this.specimen.revision}`;
    const sending = { method: "POST", body: frame.jpeg, headers: { "Content-Type": "image/jpeg" } };
    const response = await fetch(address, { ...sending, signal: AbortSignal.timeout(ANSWER_MS) }).catch(() => {
      throw new ApiError("leukodiff does not answer. Every cell so far is saved: start it again, and go on.", 0);
    });
    if (!response.ok) throw new ApiError(await response.text(), response.status);
    const view = await response.json();
    hideBanner("count");
    if (view.specimen) this.specimen.update(view.specimen);
    showState(view.state);
    // Marks would trail behind a moving picture.
    showMarks(this.specimen.classes, view.state === "moving" ? [] : view.cells, frame, this.latest.markedId);
  }

  async #failed(error) {
    const stop = () => {
      this.#sitting = null; // after a failure, only the disk knows what was counted
      this.#waiting = [];
      this.#pause(true);
      showBanner("count", "urgent", error.message, { "Go on counting": () => this.togglePause() });
    };
    if (error.status) return stop();
    this.#showIdle("Nothing is being counted");
    showBanner("count", "urgent", error.message);
    await sleep(RETRY_MS);
  }

  #pause(isPaused) {
    this.#isPaused = isPaused;
    fill(byId("pause"), isPaused ? "Resume" : "Pause", element("kbd", {}, "Space")).classList.toggle(
      "primary",
      isPaused,
    );
    byId("view").classList.toggle("paused", isPaused);
  }

  #showIdle(state) {
    showState(state);
    showMarks(this.specimen.classes);
  }
}

function showRunningCount(specimen, target, finish) {
  const sounds = new Sounds(byId("sound"));
  let before = null;
  const draw = () => {
    const { leukocytes, flags } = specimen.summary;
    const now = {
      isReached: target !== null && leukocytes >= target,
      loud: [...specimen.cells.values()].filter((cell) => cell.loud && isOwnCell(cell)).length,
    };
    if (before && now.loud > before.loud) sounds.play("blast");
    if (before && now.isReached && !before.isReached) sounds.play("target");
    before = now;
    fill(
      byId("tally"),
      element("b", {}, number(leukocytes)),
      target ? ` of ${number(target)} leukocytes` : " leukocytes",
    );
    Object.assign(byId("to-target"), { max: target ?? 1, value: leukocytes, hidden: !target });
    byId("running").classList.toggle("reached", now.isReached);
    finish.classList.toggle("primary", now.isReached);
    const reached =
      now.isReached && element("li.flag.good", {}, "The target is reached. Further cells stay outside the 100%.");
    fill(byId("alarms"), reached, flags.filter(({ severity }) => severity === "urgent").map(flagItem));
    fillDifferential(byId("differential"), specimen);
  };
  specimen.addEventListener("change", draw);
  draw();
}

function listenToKeys(count) {
  const { latest, specimen } = count;
  const commands = {
    " ": () => count.togglePause(),
    z: () => latest.undo(),
    arrowleft: () => latest.step(-1),
    arrowup: () => latest.step(-1),
    arrowdown: () => latest.step(1),
    arrowright: () => latest.step(1),
  };
  for (const cellClass of specimen.vocabulary.classes) commands[cellClass.key] = () => latest.correct(cellClass);
  document.addEventListener("keydown", (event) => {
    const command = commands[event.key.toLowerCase()];
    const isElsewhere = document.querySelector("dialog[open]") || event.target.matches("select");
    if (!command || isElsewhere || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) command();
  });
  // A button that kept the focus would take the space bar.
  document.addEventListener("click", ({ target, detail }) => detail && target.closest("main button")?.blur());
}

start(async (vocabulary, query) => {
  const key = encodeURIComponent(query.get("specimen"));
  const specimen = new Specimen(`/api/specimens/${key}`, vocabulary, await getJson(`/api/specimens/${key}`));
  const { specimen_id, patient_id, patient_name } = specimen.summary.details;
  document.title = `Live: ${specimen_id} · leukodiff`;
  const patient = element("span.muted", {}, [patient_id, patient_name].filter(Boolean).join(" · "));
  const finish = element("a.button", { href: `/?specimen=${key}` }, "Finish and review");
  document.querySelector(".top").append(element("h1", { id: "live-title" }, specimen_id, patient), finish);
  const amending = await askToAmend(specimen.summary);
  if (amending === false) return location.replace(finish.href);
  const count = new LiveCount(specimen, `${API}/specimens/${key}/live`, amending);
  showRunningCount(specimen, await count.begin(), finish);
  byId("live").hidden = false;
  listenToKeys(count);
  count.camera.open();
  count.run();
});
