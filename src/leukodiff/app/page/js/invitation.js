// The QR code that lets a phone send pictures to one specimen.

import { postJson } from "/page/js/api.js";
import { showDialog } from "/page/js/dialog.js";
import { element, fill } from "/page/js/dom.js";
import { API } from "./shared.js";

const TITLE = "Send pictures from a phone";

/** Resolves to whether the user wants to review now. The window's "stored" events say what has arrived. */
export async function invitePhone(key, addition) {
  const { codes, minutes } = await postJson(`${API}/specimens/${key}/phone`, addition);
  const [code, arrived] = [element("div.stack"), element("strong", { role: "status" })];
  const show = ({ picture, link }) =>
    fill(code, element("img.qr", { src: picture, alt: "QR code" }), element("p.link", {}, link));
  const networks = element(
    "select",
    { onchange: () => show(codes[networks.selectedIndex]) },
    codes.map(({ link }) => element("option", {}, new URL(link).hostname)),
  );
  show(codes[0]);
  const tell = ({ detail }) => (arrived.textContent = detail);
  addEventListener("stored", tell);
  const body = [
    element(
      "p",
      {},
      `Point the camera of a phone on the same network at this code. It opens this specimen's upload and nothing else, for ${minutes} minutes.`,
    ),
    code,
    codes.length > 1 && element("label", {}, "If the page does not open, try this computer's other address", networks),
    arrived,
  ];
  const wantsReview = await showDialog({ title: TITLE, body, confirm: "Review" });
  removeEventListener("stored", tell);
  if (!wantsReview) await postJson(`${API}/specimens/${key}/phone/cancel`, {});
  return wantsReview;
}

export function explainPhones() {
  const body = [
    element("p", {}, "For now, no other device can reach leukodiff. On a network that you trust, start it like this:"),
    element("code", {}, "leukodiff app --host 0.0.0.0"),
    element("p", {}, "Add --shortcut once, and the desktop's shortcut starts it so. The connection is not encrypted."),
  ];
  return showDialog({ title: TITLE, body });
}
