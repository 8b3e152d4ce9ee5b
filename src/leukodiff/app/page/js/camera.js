// The microscope's camera: choosing it, and finding it again after a pulled cable.

import { element, fill } from "/page/js/dom.js";
import { hideBanner, showBanner } from "/page/js/notices.js";
import { Frames, WIDEST_PX } from "./frames.js";

const REMEMBERED = "camera";
const RETRY_MS = 2000;
const FAULTS = {
  NotAllowedError:
    "The browser may not use the camera. Allow it in the address bar, and in the computer's privacy settings.",
  NotReadableError: "Another program is using the camera. Close that program, or choose another camera.",
};
const GONE = "The camera is not connected. Every cell so far is saved. Plug it in, or choose another camera.";

export class Camera {
  #track = null;
  #wanted = localStorage.getItem(REMEMBERED);
  #opening = 0;
  #retry;

  constructor(video, choice) {
    Object.assign(this, { video, choice });
    choice.addEventListener("change", () => {
      this.#wanted = choice.value;
      choice.blur(); // or the class keys would choose cameras
      this.open();
    });
  }

  get isWorking() {
    return this.#track?.readyState === "live" && !this.#track.muted && this.video.readyState >= 2;
  }

  /** Keeps trying until the camera is there. It never falls back on another one once this one has worked. */
  async open() {
    if (!navigator.mediaDevices) {
      return showBanner(
        "camera",
        "urgent",
        "A browser lends its camera only to a page on the same computer. Count live on the computer that runs leukodiff.",
      );
    }
    const [turn, hasWorked] = [++this.#opening, this.#track !== null];
    clearTimeout(this.#retry);
    this.#track?.stop();
    const deviceId = this.#wanted && { [hasWorked ? "exact" : "ideal"]: this.#wanted };
    try {
      const video = { ...(deviceId && { deviceId }), width: { ideal: WIDEST_PX }, height: { ideal: 1080 } };
      const stream = await navigator.mediaDevices.getUserMedia({ video });
      if (turn !== this.#opening) return stream.getTracks().forEach((track) => track.stop());
      [this.#track] = stream.getVideoTracks();
      this.#track.addEventListener("ended", () => this.#lost(GONE));
      this.#wanted = this.#track.getSettings().deviceId;
      localStorage.setItem(REMEMBERED, this.#wanted);
      this.video.srcObject = stream;
      this.frames = new Frames(this.video);
      await this.video.play();
      hideBanner("camera");
    } catch (error) {
      if (turn !== this.#opening) return;
      if (error.name === "NotAllowedError")
        showBanner("camera", "urgent", FAULTS[error.name], { "Try again": () => this.open() });
      else this.#lost(FAULTS[error.name] ?? GONE);
    }
    await this.#offerCameras();
  }

  #lost(why) {
    showBanner("camera", "urgent", why);
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.open(), RETRY_MS);
  }

  async #offerCameras() {
    const cameras = (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");
    if (document.activeElement === this.choice) return;
    const options = cameras.map(({ deviceId, label }, index) =>
      element("option", { value: deviceId }, label || `Camera ${index + 1}`),
    );
    const isThere = cameras.some(({ deviceId }) => deviceId === this.#wanted);
    fill(this.choice, !isThere && element("option", { value: "", disabled: true }, "Choose a camera"), options);
    this.choice.value = isThere ? this.#wanted : "";
  }
}
