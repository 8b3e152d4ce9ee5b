// What the app's pages share: the links at the top, and telling of a failure.

import { postJson } from "/page/js/api.js";
import { confirm } from "/page/js/dialog.js";
import { element } from "/page/js/dom.js";
import { hideBanner, showBanner, toast } from "/page/js/notices.js";

export const API = "/app/api";
const PAGES = { "/": "Worklist", "/new": "New specimen", "/laboratory": "Laboratory" };

export function showLinks() {
  const link = ([href, name]) => element("a", { href, "aria-current": href === location.pathname && "page" }, name);
  document.querySelector(".top").append(element("nav", { id: "app-links" }, Object.entries(PAGES).map(link)));
}

/** Wrap a listener, so that its failure goes in a banner and a second press waits for the first. */
export function telling(act) {
  let isBusy = false;
  return async (event) => {
    event?.preventDefault();
    if (isBusy) return;
    isBusy = true;
    hideBanner("failure");
    try {
      await act(event);
    } catch (error) {
      showBanner("failure", "urgent", error.message, { OK: () => {} });
    }
    isBusy = false;
  };
}

export const makeShortcut = telling(async () => toast(`Made ${(await postJson(`${API}/shortcut`, {})).path}`));

/** Resolves to the version that the user agrees to amend, to null if none is signed, and to false for no. */
export async function askToAmend({ signature }) {
  if (!signature) return null;
  const why = `${signature.name} has signed this specimen. More cells make an amended version, which must be signed.`;
  return (await confirm("Amend the signed result?", why, "Amend")) && signature.version;
}

/** Like `element`, for a drawing. */
export function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
