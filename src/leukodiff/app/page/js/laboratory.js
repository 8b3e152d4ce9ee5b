// The laboratory's page, one section at a time.

import { getJson } from "/page/js/api.js";
import { byId, element, fill } from "/page/js/dom.js";
import { start } from "/page/js/start.js";
import { showComparing } from "./comparing.js";
import { API, makeShortcut, showLinks } from "./shared.js";
import { showSettings } from "./settings.js";
import { showTeaching } from "./teaching.js";

const sections = [...document.querySelectorAll("[data-name]")];

function showSection() {
  const current = sections.find(({ id }) => `#show-${id}` === location.hash) ?? sections[0];
  const link = (section) =>
    element("a", { href: `#show-${section.id}`, "aria-current": section === current && "page" }, section.dataset.name);
  fill(byId("sections"), sections.map(link));
  for (const section of sections) section.hidden = section !== current;
}

showLinks();
showSection();
addEventListener("hashchange", showSection);
byId("shortcut").addEventListener("click", makeShortcut);

start(async (vocabulary) => {
  const [about, settings] = await Promise.all([getJson(`${API}/about`), getJson(`${API}/settings`)]);
  const places = { Specimens: about.folder, Settings: settings.file };
  fill(
    byId("places"),
    Object.entries(places).flatMap(([name, path]) => [element("dt", {}, name), element("dd", {}, path)]),
  );
  showSettings(settings, vocabulary);
  await Promise.all([showTeaching(vocabulary), showComparing()]);
});
