// Whether everything is saved, and what to do if it is not.

import { request } from "./api.js";
import { byId, counted, keycap, make, rounded, say } from "./dom.js";
import { allSaved, discardFirst, insistOnFirst, trouble } from "./saving.js";
import { nameOf, studentWith, unsaved } from "./state.js";

let renewalFailure = null;
let shown;

function described(entry, kind) {
  if (kind !== "award") return entry[kind] ? `“${entry[kind].slice(0, 200)}”` : "nothing";
  if (entry.points !== null) return counted(Number(rounded(entry.points)), "point");
  const met = entry.criteria.flatMap((criterion, index) => (criterion.met ? [index + 1] : []));
  if (!entry.criteria.length) return "no mark";
  return met.length ? `criterion ${met.join(" and ")} ticked` : "no criterion ticked";
}

// The alarm's text, and its choices as [key, label, action].
export function alarm() {
  const [first] = unsaved;
  const student = first && studentWith(first.student);
  const what = first && `${first.item} of ${student ? nameOf(student) : first.student}`;
  if (trouble?.kind === "conflict") {
    const theirs = described(student.items[first.item].entry, first.kind);
    return [
      `Not saved: ${what} was changed in another tab, to ${theirs}. Here you gave ${described(first.after, first.kind)}.`,
      [
        ["M", "Use mine", insistOnFirst],
        ["T", "Keep the other", discardFirst],
      ],
    ];
  }
  if (trouble?.kind === "refused" && first) {
    const text = `Not saved: ${what}. ${trouble.message} This page keeps your changes, and keeps trying.`;
    return [text, [["D", "Discard this change", discardFirst]]];
  }
  if (trouble?.kind === "refused") return [trouble.message, []];
  if (trouble) {
    const kept = first
      ? `${counted(unsaved.length, "change")} not saved, but kept in this browser.`
      : "All your changes are saved.";
    return [
      `qlib mark has stopped, or does not answer. ${kept} Run it again, and this page will reconnect.`,
      [],
    ];
  }
  const dismiss = () => ((renewalFailure = null), showSaving());
  return [renewalFailure ?? "", renewalFailure ? [["D", "Dismiss", dismiss]] : []];
}

export function showSaving() {
  const state = trouble ? "failed" : unsaved.length ? "saving" : "saved";
  const failed = unsaved.length ? "Not saved" : "Stopped";
  byId("saving").dataset.state = state;
  byId("saving").textContent = { failed, saving: "Saving…", saved: "✓ Saved" }[state];
  const [text, choices] = alarm();
  if (text === shown) return;
  shown = text;
  const buttons = choices.map(([key, label, click]) =>
    make("button", { click }, keycap(`Shift+${key}`), label),
  );
  byId("alarm").replaceChildren(
    ...(text ? [make("div", {}, make("span", {}, text), buttons)] : []),
  );
}

export async function renewMarks() {
  say("Writing marks/…");
  if (!(await allSaved())) return say("marks/ was not renewed.");
  try {
    await request("renew", {}, 0);
    renewalFailure = null;
    say("marks/ is up to date.");
  } catch (error) {
    renewalFailure = `marks/ was not renewed, but your marking is saved. ${error.message}`;
    say("");
  }
  showSaving();
}
