// Gather the files to count: dropped anywhere on the page, or chosen.

import { element, fill } from "/page/js/dom.js";
import { some } from "/page/js/words.js";
import { telling } from "./shared.js";
import { size } from "./sending.js";

const NAMES_SHOWN = 3;

/** Sends "change". `files` are `{ name, file }`, where the name holds the folders that were dropped. */
export class Picker extends EventTarget {
  files = [];

  constructor(node, mostBytes) {
    super();
    Object.assign(this, { node, mostBytes });
    const drop = telling(async ({ dataTransfer }) => {
      node.classList.remove("over");
      if (document.querySelector("dialog[open]")) return;
      // All must be taken before the first wait, after which the browser forgets them.
      const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
      const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
      this.#add((await Promise.all(dropped.map(filesIn))).flat());
    });
    addEventListener("drop", drop);
    addEventListener("dragover", (event) => {
      event.preventDefault();
      node.classList.add("over");
    });
    addEventListener("dragleave", () => node.classList.remove("over"));
    this.#draw();
  }

  #add(files) {
    const key = ({ name, file }) => `${name} ${file.size} ${file.lastModified}`;
    const known = new Set(this.files.map(key));
    this.files = [...this.files, ...files.filter((one) => !known.has(key(one)))];
    this.#draw();
  }

  #draw() {
    const onchange = ({ target }) =>
      this.#add([...target.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    const chooser = (caption, attributes) =>
      element("label.button", {}, caption, element("input.unseen", { type: "file", onchange, ...attributes }));
    const clear = () => {
      this.files = [];
      this.#draw();
    };
    const tops = [...new Set(this.files.map(({ name }) => name.split("/")[0]))];
    const bytes = this.files.reduce((sum, { file }) => sum + file.size, 0);
    const [headline, detail] = tops.length
      ? [
          `${some(this.files.length, "file")}, ${size(bytes)}`,
          tops.slice(0, NAMES_SHOWN).join(", ") + (tops[NAMES_SHOWN] ? ", …" : ""),
        ]
      : [
          "Drop pictures, a folder, a zip, a video or a slide",
          `All of one specimen, up to ${size(this.mostBytes)} at a time`,
        ];
    fill(
      this.node,
      element(
        "p",
        { role: "status" },
        element("strong", {}, headline),
        element("br"),
        element("span.muted", {}, detail),
      ),
      element(
        "p.buttons",
        {},
        chooser("Choose files", { multiple: true }),
        chooser("Choose a folder", { webkitdirectory: true }),
        tops.length > 0 && element("button", { onclick: clear }, "Clear"),
      ),
    );
    this.dispatchEvent(new Event("change"));
  }
}

async function filesIn(entry) {
  if (entry instanceof File) return [{ name: entry.name, file: entry }];
  const ask = (method) =>
    new Promise((resolve, reject) =>
      method(resolve, () => reject(new Error(`${entry.name} cannot be read, so nothing was taken.`))),
    );
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await ask(entry.file.bind(entry)) }];
  const [reader, files] = [entry.createReader(), []];
  // A folder is read a hundred entries at a time.
  for (let entries; (entries = await ask(reader.readEntries.bind(reader))).length;) {
    for (const inner of entries) files.push(await filesIn(inner));
  }
  return files.flat();
}
