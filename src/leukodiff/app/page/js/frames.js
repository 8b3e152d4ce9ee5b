// Take a camera's frames as JPEGs, in the colours that the camera gave.
//
// Browsers take a camera's brightness to run from 16 to 235, and stretch it. Many cameras use all of 0 to 255, and then
// the stretch turns glass and pale cytoplasm into plain white. Such a camera is known by its values above 235.

const JPEG_QUALITY = 0.92;
const BEYOND_WHITE = { from: 237, share: 0.005, everyNth: 37 };
const FULL_RANGE = { fullRange: true, matrix: "smpte170m", primaries: "bt709", transfer: "iec61966-2-1" }; // as in JPEG
export const WIDEST_PX = 1920;

/** For one camera. */
export class Frames {
  #canvas = document.createElement("canvas");
  #isFullRange = false;

  constructor(video) {
    this.video = video;
  }

  /** Resolves to the present frame, with its size. */
  async take() {
    const { videoWidth, videoHeight } = this.video;
    const shrink = Math.min(1, WIDEST_PX / Math.max(videoWidth, videoHeight));
    const [width, height] = [videoWidth, videoHeight].map((side) => Math.round(side * shrink));
    const unstretched = await this.#unstretched();
    Object.assign(this.#canvas, { width, height });
    this.#canvas
      .getContext("2d", { willReadFrequently: true })
      .drawImage(unstretched ?? this.video, 0, 0, width, height);
    unstretched?.close();
    // Not toBlob, which waits for the browser to be idle: up to a second, on a busy computer.
    const text = atob(this.#canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1]);
    const jpeg = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) jpeg[index] = text.charCodeAt(index);
    return { jpeg, width, height };
  }

  /** Resolves to null where the browser's own picture is right, or is all that it gives. */
  async #unstretched() {
    if (!window.VideoFrame) return null;
    const frame = new VideoFrame(this.video, { timestamp: 0 });
    try {
      const { format, colorSpace, visibleRect, rotation, flip } = frame;
      if (!["I420", "NV12"].includes(format) || colorSpace.fullRange || rotation || flip) return null;
      const planes = new Uint8Array(frame.allocationSize());
      const layout = await frame.copyTo(planes);
      const { width: codedWidth, height: codedHeight } = visibleRect;
      this.#isFullRange ||= goesBeyondWhite(planes.subarray(0, codedWidth * codedHeight));
      if (!this.#isFullRange) return null;
      return new VideoFrame(planes, { format, layout, codedWidth, codedHeight, timestamp: 0, colorSpace: FULL_RANGE });
    } finally {
      frame.close();
    }
  }
}

function goesBeyondWhite(brightness) {
  const { from, share, everyNth } = BEYOND_WHITE;
  let beyond = 0;
  for (let index = 0; index < brightness.length; index += everyNth) beyond += brightness[index] >= from;
  return beyond > (share * brightness.length) / everyNth;
}
