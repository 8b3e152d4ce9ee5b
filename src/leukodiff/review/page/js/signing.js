import { confirm, showDialog } from "./dialog.js";
import { byId, element } from "./dom.js";
import { download } from "./exports.js";
import { NOT_PHONED, recordCall } from "./follow-up.js";
import { QUEUE } from "./model.js";
import { hideBanner, showBanner, toast } from "./notices.js";
import { nameField, reviewer, takeName } from "./reviewer.js";
import { fillDifferential, morphologyLines } from "./summary.js";
import { flagItem, some } from "./words.js";

/** Show exactly what will be signed. The server refuses if anything has changed since it was shown. */
export async function sign(page) {
  const { specimen, commands, details } = page;
  if (!(await details.settle("sign")) || document.querySelector("dialog") || !(await isReady(page))) return;
  const { summary, revision } = specimen;
  const isSecond = Boolean(summary.signature);
  const version = summary.versions.length + (isSecond ? 0 : 1);
  const what = `${version > 1 ? `version ${version} of ` : ""}${summary.details.specimen_id}`;
  let refusal = "Not signed.";
  const signed = await showDialog({
    title: isSecond ? `Second signature on ${what}` : `Sign ${what}`,
    body: whatIsSigned(page),
    foot: nameField(summary.signature?.name === reviewer.name ? "" : reviewer.name),
    confirm: "Sign",
    wide: true,
    submit: async (form) => {
      takeName(form);
      showTheRest(form);
      const onRefusal = (message) => (refusal = message);
      if (!(await commands.record({ do: "sign", seen: revision, onRefusal }))) throw new Error(refusal);
    },
  });
  if (signed) offerNextSteps(page, version);
}

/** If something must be done first, lead the reviewer to it. */
async function isReady({ specimen, gallery }) {
  const { awaiting_review, blocks_signing, smudge, details, signature } = specimen.summary;
  if (awaiting_review) {
    gallery.goTo(QUEUE);
    return toast(`Decide the ${some(awaiting_review, "cell")} awaiting review before you sign.`);
  }
  if (smudge.undecided) byId("smudge").querySelector("select").focus();
  if (blocks_signing) return toast(blocks_signing);
  if (details.patient_id || signature) return true;
  const text = "The report will not say whose blood this is, and cannot be filed under a patient.";
  if (await confirm("Sign with no patient id?", text, "Go on without one")) return true;
  return byId("details").elements.patient_id.focus();
}

/** Nobody signs with a flag below the fold. */
function showTheRest(form) {
  const [body, flags] = [".dialog-body", ".to-heed"].map((selector) => form.querySelector(selector));
  if (flags.getBoundingClientRect().bottom <= body.getBoundingClientRect().bottom + 1) return;
  body.scrollBy(0, 0.8 * body.clientHeight);
  throw new Error("There is more to heed. Read on, then sign.");
}

function whatIsSigned({ specimen }) {
  const { summary } = specimen;
  const facts = Object.entries(summary.facts).map(([name, text]) =>
    element("span", {}, `${name} `, element("b", {}, text)),
  );
  const flags = [...summary.flags];
  if (summary.needs_call) flags.splice(flags.findLastIndex(({ severity }) => severity === "urgent") + 1, 0, NOT_PHONED);
  const list = (title, lines) =>
    lines.length > 0 &&
    element(
      "div.small",
      {},
      element("b", {}, title),
      lines.map((text) => element("p", {}, text)),
    );
  return [
    element("p.facts", {}, facts),
    summary.details.clinical_details && element("p.comment.muted", {}, summary.details.clinical_details),
    element(
      "div.to-sign",
      {},
      element(
        "div",
        {},
        element(
          "div.to-heed",
          {},
          element("ul", {}, flags.map(flagItem)),
          list("Left out of the count", specimen.left_out),
        ),
        list("Changed since the last signature", summary.changes),
        list("Referral, calls and signatures", summary.follow_up),
      ),
      element(
        "div",
        {},
        fillDifferential(element("table.differential"), specimen),
        element("dl.morphology", {}, morphologyLines(specimen)),
        summary.details.comment && element("p.comment", {}, summary.details.comment),
      ),
    ),
  ];
}

function offerNextSteps(page, version) {
  const { specimen } = page;
  const { awaiting_second_signature, needs_call } = specimen.summary;
  const state = awaiting_second_signature ? "is signed, and awaits a second signature" : "is signed";
  toast("");
  showBanner("signed", "good", `✓ Version ${version} ${state}. Its PDF goes into the specimen's folder.`, {
    ...(needs_call && { "Record the phone call": () => recordCall(page) }),
    "Save the PDF": () => download(`${specimen.address}/export/pdf?version=${version}`),
    "Go to the worklist": () => location.assign("?worklist"),
    Close: () => {},
  });
  specimen.addEventListener("change", () => hideBanner("signed"), { once: true });
}
