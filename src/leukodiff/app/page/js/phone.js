// The phone's page. Every address is relative, so that it stays under the ticket.

import { getJson, postJson } from "../../../page/js/api.js";
import { byId, element, fill } from "../../../page/js/dom.js";
import { hideBanner, showBanner } from "../../../page/js/notices.js";
import { flagItem, some } from "../../../page/js/words.js";
import { follow, upload, withProgress } from "./sending.js";

async function send(files) {
  hideBanner("failure");
  fill(byId("outcome"));
  const work = async (progress) => {
    const job = await postJson("api/count", { upload: await upload("api", files, progress) });
    return follow("api", job.id, progress);
  };
  try {
    const result = await withProgress("Sending", work);
    if (!result) return;
    fill(
      byId("tally"),
      element("strong", {}, `✓ Counted. The specimen has ${some(result.leukocytes, "leukocyte")} so far.`),
    );
    fill(
      byId("outcome"),
      result.left_out.map((text) => flagItem({ severity: "warning", message: `Left out: ${text}` })),
    );
  } catch (error) {
    fill(byId("tally"));
    // A phone keeps no copy of a photograph that was taken for a page.
    showBanner("failure", "urgent", `Not counted. ${error.message}`, { "Try again": () => send(files) });
  }
}

for (const input of document.querySelectorAll("input")) {
  input.addEventListener("change", () => {
    const files = [...input.files].map((file) => ({ name: file.name, file }));
    input.value = "";
    if (files.length) send(files);
  });
}

try {
  const about = await getJson("api/about");
  byId("title").textContent = about.specimen_id;
  byId("disclaimer").textContent = about.disclaimer;
  byId("sender").hidden = false;
} catch (error) {
  showBanner("failure", "urgent", error.message);
}
