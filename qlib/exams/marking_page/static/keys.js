// The keys, and the bar and the help that show them.

import { alarm, renewMarks } from "./alarm.js";
import { byId, keycap, make, say } from "./dom.js";
import { confirmPoints, tick, tickAll, undo, unmark, untype } from "./editing.js";
import { askForStudent } from "./jump.js";
import { go, goToUnmarked, stepPart, stepStudent } from "./moving.js";
import { enlarge, scroll } from "./reading.js";
import { place } from "./state.js";
import { givePoints, overrideBox, typeAnswer, writeComment } from "./typing.js";

const CAPS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  " ": "Space",
  X: "Shift+X",
};

function toggleNames() {
  say(""); // It may hold a name.
  go({ anonymous: !place.anonymous });
}

function undoAndShow() {
  const where = undo();
  if (where) go(where);
}

// `bar` is a command's label at the foot of the page, and `tool` at the top. Only some `repeat`.
const COMMANDS = [
  {
    keys: [..."123456789"],
    caps: ["1", "9"],
    help: "Tick or untick that criterion",
    run: (key) => tick(Number(key)),
  },
  {
    keys: ["Enter"],
    bar: "Next unmarked",
    help: "The next work that is not yet marked",
    run: goToUnmarked,
  },
  { keys: ["f"], help: "Full points for the written work", run: () => tickAll(true) },
  {
    keys: ["ArrowLeft", "ArrowRight"],
    bar: "Student",
    help: "The previous or next student",
    repeat: true,
    run: (key) => stepStudent(key === "ArrowLeft" ? -1 : 1),
  },
  { keys: ["0"], help: "No points for the written work", run: () => tickAll(false) },
  {
    keys: ["ArrowUp", "ArrowDown"],
    bar: "Part",
    help: "The previous or next part",
    repeat: true,
    run: (key) => stepPart(key === "ArrowUp" ? -1 : 1),
  },
  { keys: ["p"], help: "Type the points, for partial credit", run: givePoints },
  {
    keys: ["g"],
    bar: "Go to…",
    help: "Go to a student, by id or name",
    run: () => askForStudent(),
  },
  { keys: ["c"], help: "Write a comment, or reuse one", run: writeComment },
  {
    keys: ["w"],
    tool: () => (place.whole ? "One part at a time" : "Whole paper"),
    help: "One whole paper, or one part across the class",
    run: () => go({ whole: !place.whole }),
  },
  {
    keys: ["a"],
    bar: "Type answers",
    help: "Type answers from paper, or settle an unread one",
    run: typeAnswer,
  },
  {
    keys: ["h"],
    tool: () => (place.anonymous ? "Show names" : "Hide names"),
    help: "Hide or show names and ids",
    run: toggleNames,
  },
  {
    keys: ["o"],
    bar: "Override a box",
    help: "Give a box other points than the key does",
    run: overrideBox,
  },
  { keys: ["u"], bar: "Undo", help: "Undo your last change, wherever it was", run: undoAndShow },
  { keys: ["x"], help: "Clear your points: the part is not yet marked", run: unmark },
  {
    keys: [" "],
    bar: "Scroll",
    help: "Scroll the student's work; with Shift, back",
    repeat: true,
    run: (_, back) =>
      scroll(document.querySelector(".on-paper") ? "solution" : "work", back ? -1 : 1),
  },
  { keys: ["X"], help: "Take back the answers typed for this part", run: untype },
  {
    keys: ["q", "r"],
    help: "Scroll the question, or its solution",
    run: (key) => scroll(key === "q" ? "asked" : "solution", 1),
  },
  { keys: ["y"], help: "Keep your points for work that has changed", run: confirmPoints },
  {
    keys: ["z"],
    bar: "Enlarge",
    help: "Enlarge the work, then the solution, then neither",
    run: () => enlarge(),
  },
  {
    keys: ["s"],
    tool: () => "Write marks/",
    help: "Write marks/ now. Stopping qlib mark does so too.",
    run: renewMarks,
  },
  { keys: ["?"], bar: "All keys", help: "This list", run: () => byId("help").showModal() },
];
// What the keys do while the cursor is in a field.
const IN_FIELDS = {
  ".answer": [
    ["Enter", "Next box (an empty one counts as blank)"],
    ["↑ ↓", "Another box"],
    ["Esc", "Stop typing, to tick or to move"],
  ],
  ".points": [
    ["Enter", "Save (empty takes your points back)"],
    ["↑ ↓", "Another box"],
    ["Esc", "Cancel"],
  ],
  textarea: [
    ["Enter", "Done"],
    ["↓ Enter", "Reuse an earlier comment"],
    ["Shift+Enter", "New line"],
  ],
};

const caps = ({ keys, caps }) =>
  caps ? [keycap(caps[0]), "–", keycap(caps[1])] : keys.map((key) => keycap(CAPS[key] ?? key));
const button = (command, label) =>
  make("button", { click: () => command.run(command.keys.at(-1)) }, caps(command), label);
const bar = COMMANDS.filter((command) => command.bar).map((command) =>
  button(command, command.bar),
);
const tools = COMMANDS.filter((command) => command.tool).map((command) => [
  command,
  button(command, ""),
]);

export function showTools() {
  for (const [command, node] of tools) node.lastChild.data = command.tool();
}

function showBar(focused) {
  const [, hints] =
    Object.entries(IN_FIELDS).find(([selector]) => focused?.matches(selector)) ?? [];
  const hint = ([keys, text]) => make("span", {}, keys.split(" ").map(keycap), ` ${text}`);
  const wanted = hints?.map(hint) ?? bar;
  if (byId("keys").firstChild !== wanted[0]) byId("keys").replaceChildren(...wanted);
}

// Caps Lock changes nothing, and the digits work where a keyboard needs Shift for them.
function keyOf({ key, code, shiftKey }) {
  if (/^Digit\d$/.test(code) && !shiftKey) return code.at(-1);
  return key.length > 1 ? key : shiftKey ? key.toUpperCase() : key.toLowerCase();
}

function onKey(event) {
  if (document.querySelector("dialog[open]") || event.defaultPrevented) return;
  // For a moment, the focus stays in a dialog that has closed.
  const target = event.target.closest("dialog") ? document.body : event.target;
  if (event.key === "Escape") return target.blur();
  if (target.matches("input, textarea")) return;
  if (target.matches("button, summary") && ["Enter", " "].includes(event.key)) return;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const key = modified
    ? !event.altKey && !event.shiftKey && { z: "u", s: "s" }[event.key]
    : keyOf(event);
  const [, , choice] = alarm()[1].find(([letter]) => letter === key) ?? [];
  const command = choice ? { run: choice } : COMMANDS.find(({ keys }) => keys.includes(key));
  if (!command) return;
  event.preventDefault();
  if (command.repeat || !event.repeat) command.run(key, event.shiftKey);
}

export function listenToKeys() {
  const row = (command) => [make("dt", {}, caps(command)), make("dd", {}, command.help)];
  const close = make("button", { click: () => byId("help").close() }, keycap("Esc"), "Close");
  byId("help").append(make("h2", {}, "Keys"), make("dl", {}, COMMANDS.flatMap(row)), close);
  byId("tools").append(...tools.map(([, node]) => node));
  showBar();
  document.addEventListener("keydown", onKey);
  document.addEventListener("focusin", ({ target }) => showBar(target));
  document.addEventListener("focusout", () => showBar());
  // A clicked button takes no focus, so that Enter and Space keep their meaning.
  document.addEventListener("mousedown", (event) => {
    if (!event.target.closest("button")) return;
    event.preventDefault();
    document.activeElement.blur();
  });
}
