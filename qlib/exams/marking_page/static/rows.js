// The rows of the middle column: a box, the written work, or a quiz. Each is { node, update }.

import { keycap, make, rounded, say } from "./dom.js";
import { award, criteriaOf, questionFor, tick, tickAll, type, unmark } from "./editing.js";
import { questionText } from "./formulas.js";
import { trouble } from "./saving.js";
import { answerOf, currentPart, entryOf, isUntyped, waiting } from "./state.js";

const VERDICTS = { right: "✓ Right", wrong: "✗ Wrong", blank: "Blank", unread: "? Unread" };

// Fill a node again only when what it shows has changed, since formulas are slow to typeset.
export function filler(node, content) {
  let shown;
  return (value) => {
    if (JSON.stringify(value) === shown) return;
    shown = JSON.stringify(value);
    node.replaceChildren(...[content(value) ?? []].flat().filter(Boolean));
  };
}

// A save takes an instant, and the old verdict stays meanwhile. It does not stay if saving fails.
export const isKnown = (student, name) =>
  !trouble || waiting(student, name).every(({ kind }) => kind === "comment");

function setValue(input, value) {
  if (document.activeElement !== input) input.value = value;
}

// Points are saved on leaving the field: "1" on the way to a mistyped "12" must not count.
function pointsField(student, item, attributes) {
  const input = make("input", {
    class: "points",
    inputmode: "decimal",
    autocomplete: "off",
    ...attributes,
  });
  const saved = () =>
    entryOf(student, item).points === null ? "" : rounded(entryOf(student, item).points);
  const most = rounded(student.items[item].worth);
  let edited = false;

  function save() {
    const text = input.value.trim().replace(",", ".");
    if (!/^(\d+\.?\d*|\.\d+|)$/.test(text) || Number(text) > Number(most)) {
      say(`“${input.value}” was not saved. Give points from 0 to ${most}.`);
      return false;
    }
    if (edited) award(student, item, { points: text ? Number(text) : null });
    edited = false;
    return true;
  }

  input.addEventListener("input", () => (edited = true));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape") [input.value, edited] = [saved(), false];
    if (event.key !== "Enter") return;
    if (save()) return input.blur();
    input.setAttribute("aria-invalid", true);
    input.select();
  });
  input.addEventListener("blur", () => {
    save();
    edited = false;
    input.removeAttribute("aria-invalid");
    input.value = saved();
  });
  return { input, update: () => setValue(input, saved()) };
}

export function boxRow(student, part, name) {
  const answer = make("input", {
    class: "answer",
    "data-item": name,
    "aria-label": `Answer ${name}`,
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
  });
  const override = pointsField(student, name, { "aria-label": `Points for ${name}` });
  const [label, verdict, why] = ["label", "verdict", "why"].map((kind) =>
    make("span", { class: kind }),
  );
  const worth = make(
    "span",
    { class: "worth" },
    override.input,
    ` / ${rounded(student.items[name].worth)}`,
  );
  const node = make(
    "div",
    { class: "box" },
    make("b", {}, name),
    label,
    make("span", { class: "entry" }, answer, verdict),
    worth,
    why,
  );
  let wasUntyped;
  answer.addEventListener("focus", () => (wasUntyped = isUntyped(student, name)));
  answer.addEventListener("input", () =>
    type(student, name, "answer", answer.value.trim() || (wasUntyped ? null : "")),
  );

  const showLabel = filler(label, (box) => box && questionText(box.label, "span"));
  const showWhy = filler(why, ([key, text, mistake, unsettled]) => [
    text?.length > 11 && make("span", {}, `“${text.slice(0, 300)}” `),
    key && make("span", {}, "Key: ", make("b", {}, key), ". "),
    mistake && questionText(mistake, "span"),
    unsettled && make("span", {}, keycap("a"), " retypes it, ", keycap("o"), " gives points."),
  ]);

  function update() {
    const item = student.items[name];
    const box = questionFor(student, part).value?.boxes[name];
    const known = isKnown(student, name);
    setValue(answer, answerOf(student, name) ?? "");
    override.update();
    override.input.placeholder = known && item.points !== null ? rounded(item.points) : "–";
    // A notebook's box has no verdict if its answer was in doubt.
    const outcome = item.verdict ?? (student.notebook && "unread");
    node.dataset.verdict = (known && outcome) || "";
    verdict.textContent = known ? (VERDICTS[outcome] ?? "Not typed") : "…";
    showLabel(box);
    const explained = known && ["wrong", "unread"].includes(outcome);
    showWhy(explained ? [box?.key, item.answer, item.mistake, item.points === null] : []);
  }
  return { node, update };
}

export function writtenWork(student, part) {
  const list = make("div", { class: "criteria detail", role: "group", "aria-label": "Rubric" });
  const points = pointsField(student, part.id, { id: `points-${part.id}` });
  const button = (key, text, click) =>
    make("button", { class: "detail", click }, keycap(key), text);
  const row = make(
    "div",
    { class: "award" },
    button("f", "Full", () => tickAll(true)),
    button("0", "None", () => tickAll(false)),
    button("x", "Clear", unmark),
    make(
      "label",
      {},
      make("span", { class: "detail" }, keycap("p")),
      " Written ",
      points.input,
      make("span", { class: "worth" }, ` / ${rounded(student.items[part.id].worth)}`),
    ),
  );
  const showCriteria = filler(list, (criteria) =>
    criteria.map((criterion, index) =>
      make(
        "button",
        { class: "criterion", role: "checkbox", click: () => tick(index + 1) },
        keycap(index < 9 ? String(index + 1) : "·"),
        criterion.html ? questionText(criterion, "span") : make("span", {}, criterion.text),
        make("span", { class: "worth" }, rounded(criterion.points)),
      ),
    ),
  );

  function update() {
    const item = student.items[part.id];
    const criteria = part === currentPart() ? criteriaOf(student, part) : [];
    showCriteria(criteria.map(({ met, ...rest }) => rest));
    criteria.forEach(({ met }, index) => list.children[index].setAttribute("aria-checked", met));
    points.update();
    points.input.placeholder =
      item.points === null || !isKnown(student, part.id) ? "–" : rounded(item.points);
  }
  return { node: make("div", { class: "written" }, list, row), update };
}

export function quizRow(student, name) {
  const { points, worth } = student.items[name];
  const text = `Boxes, marked in Moodle: ${points === null ? "not yet" : `${rounded(points)} / ${rounded(worth)}`}`;
  return { node: make("p", {}, text), update() {} };
}
