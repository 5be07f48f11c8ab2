// The outer columns: the student's work, and the question with its solution.

import { resource } from "./api.js";
import { byId, counted, make } from "./dom.js";
import { questionFor } from "./editing.js";
import { questionText, studentTexts } from "./formulas.js";
import { currentPart, currentStudent, exam, isBox, itemsOf } from "./state.js";

const shown = {};

export const workFor = (student, part) =>
  student.notebook
    ? resource(
        `work?${new URLSearchParams({ student: student.id, part: part.id })}#${student.notebook}`,
      )
    : { value: { cells: [], other: [] } };

const caption = (...text) => make("h3", { class: "caption" }, ...text);
const aside = (text) => make("p", { class: "aside" }, text);
const notice = (text) => make("p", { class: "notice" }, text);
const code = (pieces) =>
  make(
    "pre",
    {},
    pieces.map(([colour, text]) => (colour ? make("span", { class: colour }, text) : text)),
  );

// A printed table gets smaller type, within reason, so that its columns stay aligned.
function fitted(block) {
  const widest = block.textContent
    .split("\n")
    .reduce((most, line) => Math.max(most, line.length), 1);
  block.style.setProperty("--columns", Math.min(widest + 3, 85));
  return block;
}

function output({ kind, content }) {
  if (kind.startsWith("image/"))
    return make("img", {
      src: `data:${kind};base64,${content}`,
      alt: "A picture in the student's notebook",
    });
  return fitted(make("pre", { class: `output ${kind}` }, content.trimEnd()));
}

function notebookCells(cells) {
  const prose = studentTexts();
  return cells.map(({ kind, source, outputs }) =>
    make(
      "div",
      { lang: exam.language },
      kind === "code" ? code(source) : prose(source),
      outputs.map(output),
    ),
  );
}

function work(student, part, { cells, other }) {
  const nothing = student.notebook
    ? `Nothing was written for ${part.id}.`
    : "No notebook of this student has been read.";
  const rest = make(
    "details",
    {},
    make("summary", { class: "aside" }, `${counted(other.length, "cell")} outside the questions`),
  );
  rest.addEventListener("toggle", () => rest.append(...notebookCells(other)), { once: true });
  return [
    caption("The student's work"),
    cells.length ? notebookCells(cells) : aside(nothing),
    other.length ? rest : [],
  ];
}

function asked(part, question, boxes) {
  const options = boxes.flatMap(([, box]) => box.options);
  const opening = questionText(question.text);
  opening.classList.add("opening");
  return [
    caption(`${part.id} · `, questionText(question.title, "span")),
    question.parts[part.id] ? questionText(question.parts[part.id].ask) : [],
    options.map((option) =>
      make("p", {}, make("b", {}, `${option.letter}. `), questionText(option, "span")),
    ),
    question.text.html ? opening : [],
  ];
}

function solution(part, question, boxes) {
  const worked = question.parts[part.id];
  const key = ([name, box]) =>
    make(
      "p",
      {},
      make("b", {}, `${name} `),
      questionText(box.label, "span"),
      ": ",
      make("b", {}, box.key),
    );
  return [
    caption("This student's solution"),
    worked ? questionText(worked.solution) : [],
    boxes.map(key),
    worked?.code.length ? code(worked.code) : [],
    question.notice ? notice(question.notice) : [],
  ];
}

const hasMore = (pane) => pane.scrollTop + pane.clientHeight < pane.scrollHeight - 12;

function showMore() {
  for (const pane of document.querySelectorAll("[data-key]"))
    pane.toggleAttribute("data-more", hasMore(pane));
}

function fill(id, state, content) {
  if (shown[id] === JSON.stringify(state)) return;
  shown[id] = JSON.stringify(state);
  byId(id).scrollTop = 0;
  byId(id).replaceChildren(...content().flat());
  byId(id).querySelectorAll("pre:has(.language-text)").forEach(fitted);
  requestAnimationFrame(showMore);
}

export function showReading() {
  const [student, part] = [currentStudent(), currentPart()];
  const [cells, question] = [workFor(student, part).value, questionFor(student, part).value];
  const boxes = itemsOf(student, part)
    .filter(isBox)
    .map((name) => [name, question?.boxes[name]])
    .filter(([, box]) => box);
  const state = [student.id, part.id, Boolean(question)];
  const loading = [aside("Loading…")];
  document
    .querySelector("main")
    .classList.toggle("on-paper", !exam.students.some((each) => each.notebook));
  fill("work", [student.id, part.id, Boolean(cells), student.notebook], () =>
    cells ? work(student, part, cells) : loading,
  );
  fill("asked", state, () => (question ? asked(part, question, boxes) : loading));
  fill("solution", state, () => (question ? solution(part, question, boxes) : []));
}

export function scroll(id, direction) {
  const pane = byId(id);
  pane.scrollTop =
    direction > 0 && !hasMore(pane) ? 0 : pane.scrollTop + direction * pane.clientHeight * 0.8;
}

// The work fills most of the window, then the question and solution do, and then neither.
export function enlarge(wanted) {
  const columns = [byId("work"), byId("reference")].slice(
    document.querySelector(".on-paper") ? 1 : 0,
  );
  const now = columns.findIndex((column) => column.classList.contains("enlarged"));
  const next = wanted ? now < 0 && wanted : columns[now + 1];
  columns.forEach((column) => column.classList.toggle("enlarged", column === next));
}

for (const event of ["scroll", "load", "toggle"]) document.addEventListener(event, showMore, true);
for (const pane of document.querySelectorAll("[data-key]"))
  new ResizeObserver(showMore).observe(pane);
document.addEventListener(
  "click",
  ({ target }) => target.matches("img") && enlarge(target.closest("#work, #reference")),
);
