// The export menu: every format, of the present state or of any signed version.

import { request } from "./api.js";
import { byId, element, fill } from "./dom.js";
import { hideBanner, showBanner, toast } from "./notices.js";
import { moment } from "./words.js";

export function showExports({ specimen, details }) {
  const menu = byId("exports");
  menu.addEventListener("beforetoggle", ({ newState }) => {
    if (newState !== "open") return;
    const signed = specimen.summary.versions.map(({ version, name, signed_at }) =>
      element("option", { value: version }, `Version ${version}: ${name}, ${moment(signed_at)}`),
    );
    const versions = element(
      "select",
      { "aria-label": "Version" },
      element("option", { value: "" }, "As it stands now"),
      signed,
    );
    const item = ({ id, name, note }) => {
      const onclick = async () => {
        menu.hidePopover();
        if (!versions.value && !(await details.settle("export"))) return;
        toast(`Preparing: ${name}`);
        await download(`${specimen.address}/export/${id}?version=${versions.value}`);
      };
      return element("button", { onclick }, name, element("span.muted", {}, note));
    };
    const heldBack = "Until the amendment is signed, HL7 and FHIR carry the last signed version.";
    fill(
      menu,
      specimen.summary.is_held_back && element("p.flag.warning", {}, heldBack),
      signed.length > 0 && versions,
      specimen.vocabulary.exports.map(item),
    );
  });
}

// Fetched rather than linked, so that a failure is shown on the page instead of being saved as the file.
export async function download(address) {
  try {
    const response = await request(address);
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    hideBanner("export");
    toast(`Exported ${name}`);
  } catch (error) {
    showBanner("export", "warning", `Not exported. ${error.message}`, { OK: () => {} });
  }
}
