// Teach the model, see what that gained, and choose the model that counts.

import { getJson, postJson } from "/page/js/api.js";
import { confirm } from "/page/js/dialog.js";
import { byId, element, fill } from "/page/js/dom.js";
import { toast } from "/page/js/notices.js";
import { number } from "/page/js/words.js";
import { API, telling } from "./shared.js";
import { follow, withProgress } from "./sending.js";

const percent = (share) => `${(100 * share).toFixed(1)}%`;

export async function showTeaching({ classes }) {
  const plural = (id) => classes.find((cellClass) => cellClass.id === id)?.plural ?? id;

  function gainTable({ cells, wrong_before, wrong_after, false_alarms, blasts_referred, unshown }) {
    const total = Object.values(cells).reduce((sum, count) => sum + count, 0);
    const taught = Object.entries(cells).map(([id, count]) => `${plural(id).toLowerCase()} ${number(count)}`);
    const rows = [
      [
        `Errors among your ${number(total)} cells, each judged without having learnt it`,
        number(wrong_before),
        number(wrong_after),
      ],
      false_alarms && ["Your cells wrongly referred as a blast or promyelocyte", ...false_alarms.map(number)],
      blasts_referred && [
        "The model's stored blasts and promyelocytes that it refers",
        ...blasts_referred.map(percent),
      ],
    ];
    const others = Object.entries(unshown ?? {}).map(([id, shares]) => [plural(id), ...shares.map(percent)]);
    const table = (lines) =>
      element(
        "table.figures",
        {},
        element(
          "thead",
          {},
          element(
            "tr",
            {},
            ["", "Before", "After"].map((text) => element("th", {}, text)),
          ),
        ),
        element(
          "tbody",
          {},
          lines.map(([name, ...figures]) =>
            element(
              "tr",
              {},
              element("th", {}, name),
              figures.map((text) => element("td", {}, text)),
            ),
          ),
        ),
      );
    const summary = element(
      "summary",
      {},
      "The classes that you did not show: the share of its own hard examples that it recognises",
    );
    return [
      element("p.muted", {}, `Learnt from: ${taught.join(", ")}.`),
      table(rows.filter(Boolean)),
      wrong_after >= wrong_before && element("p.flag.note", {}, "It made no fewer errors than the model before it."),
      others.length > 0 && element("details", {}, summary, table(others)),
    ];
  }

  function card({ name, checksum, is_in_use, gain }) {
    const use = async () => {
      const why =
        "New specimens are counted with it. Those that are counted already stay as they are, and you can change back here.";
      if (await confirm("Count with this model?", why, "Use it"))
        draw(await postJson(`${API}/models/use`, { checksum }));
    };
    const state = is_in_use
      ? element("span.pill.good.last", {}, "In use")
      : element("button.last", { onclick: telling(use) }, gain ? "Use this model" : "Go back to this model");
    return element(
      "section.card",
      {},
      element("div.buttons", {}, element("h2", {}, name), state),
      gain && gainTable(gain),
    );
  }

  const draw = ({ models }) => fill(byId("models"), models.map(card));

  async function see(job) {
    await withProgress("Teaching the model", (progress) => follow(API, job, progress), { canCancel: false });
    draw(await getJson(`${API}/models`));
    toast("The new model is ready. Look at its gain, then choose whether to use it.");
  }

  byId("begin-teaching").addEventListener(
    "click",
    telling(async () => see((await postJson(`${API}/models/teach`, {})).id)),
  );
  const now = await getJson(`${API}/models`);
  draw(now);
  if (now.job) await see(now.job);
}
