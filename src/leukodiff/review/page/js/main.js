// One specimen's page, with its parts wired together.

import { showAcceptShown } from "./accepting.js";
import { getJson } from "./api.js";
import { showClasses } from "./classes.js";
import { Commands } from "./commands.js";
import { DetailsForm } from "./details.js";
import { byId } from "./dom.js";
import { showExports } from "./exports.js";
import { showFollowUp } from "./follow-up.js";
import { Gallery } from "./gallery.js";
import { Grading } from "./grading.js";
import { showHeader } from "./header.js";
import { Inspector } from "./inspector.js";
import { listenToKeys } from "./keys.js";
import { QUEUE, Specimen } from "./model.js";
import { Outbox } from "./outbox.js";
import { Selection } from "./selection.js";
import { Stage } from "./stage.js";
import { start } from "./start.js";
import { showSummary } from "./summary.js";
import { showTabs } from "./tabs.js";
import { Viewer } from "./viewer.js";

start(async (vocabulary, query) => {
  const address = `/api/specimens/${encodeURIComponent(query.get("specimen") ?? vocabulary.only_specimen)}`;
  const page = { specimen: new Specimen(address, vocabulary, await getJson(address)) };
  byId("specimen").hidden = false;
  page.selection = new Selection(page);
  page.outbox = new Outbox(page);
  page.commands = new Commands(page);
  page.stage = new Stage();
  page.gallery = new Gallery(page);
  page.viewer = new Viewer(page);
  page.grading = new Grading(page);
  page.inspector = new Inspector(page);
  page.details = new DetailsForm(page);
  for (const show of [showHeader, showTabs, showAcceptShown, showClasses, showSummary, showFollowUp, showExports])
    show(page);
  listenToKeys(page);
  page.gallery.goTo(QUEUE);
  // What a program built on this server adds to the page.
  for (const address of vocabulary.modules) (await import(address)).default(page);
});
