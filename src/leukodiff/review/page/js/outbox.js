// Send actions one at a time and in order, and hear of what others do. Hands never wait for the disk, but a cell
// shows as "saving" until the server has said that its decision is stored.

import { getJson, postJson } from "./api.js";
import { hideBanner, showBanner, toast } from "./notices.js";
import { some } from "./words.js";

const POLL_MS = 2000;
const LEAVE_SIGNED = ["sign", "call", "refer", "cancel_referral"]; // actions that start no amendment

export class Outbox extends EventTarget {
  #waiting = [];
  #whenEmpty = [];
  #refusals = 0; // since the banner for them was last dismissed
  #hasLost = false; // whether an action has gone unsaved since the outbox was last empty
  #error = null; // why the first waiting action is stuck

  constructor({ specimen }) {
    super();
    this.specimen = specimen;
    addEventListener("beforeunload", (event) => this.busy && event.preventDefault());
    setTimeout(() => this.#poll(), POLL_MS);
  }

  get busy() {
    return this.#waiting.length > 0;
  }

  get failed() {
    return this.#error !== null;
  }

  /** The server did not answer, so the action may have been stored or not. */
  get unanswered() {
    return this.#error?.status === 0;
  }

  get isAmending() {
    return this.busy && !LEAVE_SIGNED.includes(this.#waiting.at(-1).action.do);
  }

  get savingCells() {
    return new Set(this.#waiting.flatMap(({ action }) => action.cells ?? []));
  }

  /** Resolves once nothing waits, to whether all that did was saved. */
  emptied() {
    return new Promise((resolve) => (this.busy ? this.#whenEmpty.push(resolve) : resolve(true)));
  }

  /**
   * `action.seen` is the revision that the reviewer was looking at. Resolves to the answer, or null if not saved. A
   * refusal goes in a banner, unless the action has its own `onRefusal(message)`.
   */
  send({ onRefusal, ...action }) {
    // By this id the server knows an action that is sent again, and does it only once.
    const request = crypto.getRandomValues(new Uint32Array(4)).join("-");
    return new Promise((resolve) => {
      this.#waiting.push({ action: { ...action, request }, resolve, onRefusal });
      if (this.#waiting.length === 1) this.#sendFirst();
      else this.#announce();
    });
  }

  async #sendFirst() {
    this.#error = null;
    this.#announce();
    const { action, onRefusal } = this.#waiting[0];
    try {
      const { address, run, revision } = this.specimen;
      const answer = await postJson(`${address}/actions`, { ...action, run, since: revision });
      // What waits behind was decided with this action in mind, so it does not clash with it.
      if (answer.action === action.seen + 1) {
        for (const next of this.#waiting.slice(1)) if (next.action.seen === action.seen) next.action.seen += 1;
      }
      hideBanner("offline");
      if (action.do === "sign") this.#forgetRefusals();
      this.#take(answer);
      this.#finish(1, answer);
    } catch (error) {
      if (!error.refused) return this.#stop(error);
      await this.#catchUp(true);
      if (onRefusal) onRefusal(error.message);
      else this.#showRefusal(error.message);
      this.#finish(1, null);
    }
  }

  #finish(count, answer) {
    hideBanner("failed");
    this.#hasLost ||= !answer;
    for (const { resolve } of this.#waiting.splice(0, count)) resolve(answer);
    if (this.busy) return this.#sendFirst();
    for (const resolve of this.#whenEmpty.splice(0)) resolve(!this.#hasLost);
    this.#hasLost = false;
    this.#announce();
  }

  #showRefusal(message) {
    const earlier = this.#refusals ? ` (${some(this.#refusals, "earlier change")} went unsaved too.)` : "";
    this.#refusals += 1;
    showBanner("refused", "warning", `Not saved. ${message}${earlier}`, { OK: () => this.#forgetRefusals() });
  }

  #forgetRefusals() {
    this.#refusals = 0;
    hideBanner("refused");
  }

  async #discard() {
    this.#error = null;
    const { length } = this.#waiting;
    await this.#catchUp(true); // which shows whether an unanswered action was stored after all
    this.#finish(length, null);
  }

  #stop(error) {
    this.#error = error;
    hideBanner("offline");
    const changes = some(this.#waiting.length, "change");
    const state = this.unanswered ? `No answer: ${changes} may not be saved.` : `Not saved: ${changes}.`;
    const buttons = {
      "Try again": () => this.failed && this.#sendFirst(),
      Discard: () => this.failed && this.#discard(),
    };
    showBanner("failed", "urgent", `${state} ${error.message}`, buttons);
    this.#announce();
  }

  async #poll() {
    if (this.unanswered) await this.#sendFirst();
    else if (!this.busy && !document.hidden) await this.#catchUp();
    setTimeout(() => this.#poll(), POLL_MS);
  }

  async #catchUp(evenIfBusy = false) {
    const { address, run, revision } = this.specimen;
    try {
      const news = await getJson(`${address}/changes?run=${run}&since=${revision}`);
      hideBanner("offline");
      if ((evenIfBusy || !this.busy) && revision === this.specimen.revision) this.#take(news);
    } catch (error) {
      const buttons = error.status === 409 ? { Reload: () => location.reload() } : {};
      if (!this.failed) showBanner("offline", "urgent", error.message, buttons);
    }
  }

  #take(news) {
    if (news.files_problem) showBanner("files", "warning", news.files_problem);
    else hideBanner("files");
    if (news.revision === this.specimen.revision) return;
    if (news.others.length) toast(`Changed elsewhere: ${news.others.at(-1)}`);
    this.specimen.update(news);
  }

  #announce() {
    this.dispatchEvent(new Event("change"));
  }
}
