// Compare the results with a table of manual counts.

import { getJson, postJson } from "/page/js/api.js";
import { byId, element, fill } from "/page/js/dom.js";
import { API, telling } from "./shared.js";
import { follow, upload, withProgress } from "./sending.js";

const address = (name, file) => `${API}/comparisons/${encodeURIComponent(name)}/${file}`;

export async function showComparing() {
  const { table, manual_cells } = byId("manual").elements;
  const work = async (progress) => {
    const [file] = table.files;
    const sent = {
      upload: await upload(API, [{ name: file.name, file }], progress),
      manual_cells: Number(manual_cells.value) || null,
    };
    return follow(API, (await postJson(`${API}/comparisons`, sent)).id, progress);
  };
  const compare = async () => {
    // A browser refuses to send a chosen file that has changed since, as a corrected table has.
    const result = await withProgress("Comparing", work).finally(() => (table.value = ""));
    if (result) location.assign(address(result.name, "comparison.html"));
  };
  byId("manual").addEventListener("submit", telling(compare));
  const names = await getJson(`${API}/comparisons`);
  const item = (name) =>
    element(
      "li",
      {},
      element("a", { href: address(name, "comparison.html") }, `Report of ${name}`),
      element("a", { href: address(name, "pairs.csv"), download: "" }, "Every pair, as CSV"),
    );
  fill(byId("comparisons"), names.map(item)).parentElement.hidden = !names.length;
}
