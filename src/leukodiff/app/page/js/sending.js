// Send files and follow long work, with its progress and a way to cancel. The phone's page uses this too, so its
// imports are relative.

import { ApiError, getJson, postJson } from "../../../page/js/api.js";
import { element } from "../../../page/js/dom.js";
import { number } from "../../../page/js/words.js";

const POLL_MS = 300;

export const size = (bytes) =>
  bytes >= 1e9 ? `${Number((bytes / 1e9).toFixed(1))} GB` : `${Math.max(0.1, Number((bytes / 1e6).toFixed(1)))} MB`;

/** Show a dialog while `work(progress)` runs. Resolves to its result, or to null if the user cancelled. */
export async function withProgress(title, work, { canCancel = true } = {}) {
  const [words, bar, stop] = [element("p", { role: "status" }, "Starting"), element("progress"), new AbortController()];
  const onclick = () => {
    stop.abort();
    Object.assign(cancel, { disabled: true, textContent: "Cancelling…" });
  };
  const cancel = element("button", { onclick }, "Cancel");
  const dialog = element(
    "dialog",
    { "aria-label": title, closedby: "none", oncancel: (event) => event.preventDefault() },
    // The heading takes the focus, so that a barcode reader's Enter cancels nothing.
    element("h2", { tabindex: -1, autofocus: true }, title),
    element("div.dialog-body", {}, words, bar),
    canCancel && element("div.dialog-buttons", {}, cancel),
  );
  const show = (text, done, total) => {
    words.textContent = text;
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
  };
  document.body.append(dialog);
  dialog.showModal();
  try {
    return await work({ show, signal: stop.signal });
  } catch (error) {
    if (stop.signal.aborted) return null;
    throw error;
  } finally {
    dialog.remove();
  }
}

/** `files` are `{ name, file }`, where the name may hold folders. Resolves to the upload's id. */
export async function upload(api, files, { show, signal }) {
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const { id } = await postJson(`${api}/uploads`, { files: files.length, bytes });
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  try {
    let sent = 0;
    for (const { name, file } of files) {
      const told = (part) => show(`Copying: ${size(sent + part)} of ${size(bytes)}`, sent + part, bytes);
      await put(`${api}/uploads/${id}?name=${encodeURIComponent(name.toWellFormed())}`, file, told, signal);
      sent += file.size;
    }
    signal.throwIfAborted();
    return id;
  } catch (error) {
    await postJson(`${api}/uploads/${id}/cancel`, {}).catch(() => {});
    throw error;
  } finally {
    removeEventListener("beforeunload", warn);
  }
}

/** `fetch` cannot tell how much of a file has gone. */
function put(address, file, told, signal) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    const abort = () => sending.abort();
    signal.addEventListener("abort", abort);
    sending.upload.onprogress = ({ loaded }) => told(loaded);
    sending.onloadend = () => {
      signal.removeEventListener("abort", abort);
      const broke = `${file.name} could not be sent, so nothing was counted. Check that leukodiff is running, and that the file is still there.`;
      if (sending.status === 200) resolve();
      else reject(new ApiError(sending.responseText || broke, sending.status));
    };
    sending.open("PUT", address);
    sending.send(file);
  });
}

/** Resolves to a job's result, or to null if it was cancelled in time. */
export async function follow(api, id, { show, signal }) {
  for (;;) {
    const address = `${api}/jobs/${id}`;
    const job = await (signal.aborted ? postJson(`${address}/cancel`, {}) : getJson(address));
    if (job.state === "failed") throw new Error(job.error);
    if (job.state !== "running") return job.result;
    const [step, done, total] = job.step;
    show(total ? `${step}: ${number(done)} of ${number(total)}` : step, done, total);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
