// The marker's edits, and undoing them.

import { resource } from "./api.js";
import { say } from "./dom.js";
import { sameField, send } from "./saving.js";
import {
  currentPart,
  currentStudent,
  entryOf,
  exam,
  itemsOf,
  nameOf,
  partOf,
  studentWith,
  waiting,
} from "./state.js";

const FIELDS = { answer: ["answer"], award: ["criteria", "points", "seen"], comment: ["comment"] };
// Each step is the changes that one key, or one visit to a field, made.
const steps = [];
let open = null;

export const questionFor = (student, part) =>
  resource(`question?${new URLSearchParams({ student: student.id, number: part.question })}`);

const picked = (entry, kind) => Object.fromEntries(FIELDS[kind].map((name) => [name, entry[name]]));

function gist({ answer, comment, points, criteria = [] }) {
  return JSON.stringify([answer, comment, points?.toFixed(2), criteria.map(({ met }) => met)]);
}

function change(student, item, kind, fields) {
  const before = picked(entryOf(student, item), kind);
  // Points vouch for the work on the screen. An unsaved answer is about to change that work.
  const seen = waiting(student, item).some((other) => other.kind === "answer")
    ? null
    : student.items[item].seen;
  const made = {
    student: student.id,
    item,
    kind,
    before,
    after: picked({ ...before, seen, ...fields }, kind),
  };
  if (gist(made.before) === gist(made.after) && !student.items[item].changed) return [];
  send(made);
  return [made];
}

function record(changes) {
  open = null;
  if (changes.length) steps.push(changes);
}

export const award = (student, item, fields) => record(change(student, item, "award", fields));

export function type(student, item, kind, text) {
  const [made] = change(student, item, kind, { [kind]: text });
  if (!made) return;
  if (open && sameField(open, made)) return void (open.after = made.after);
  record([{ ...made }]);
  [open] = steps.at(-1);
}

export const endTyping = () => (open = null);

// The rubric with this student's ticks. If the question has gone, that which was saved.
export function criteriaOf(student, part) {
  const saved = entryOf(student, part.id).criteria;
  const rubric = questionFor(student, part).value?.parts[part.id]?.criteria ?? [];
  const met = (text) => saved.some((criterion) => criterion.met && criterion.text === text);
  return rubric.length
    ? rubric.map((criterion) => ({ ...criterion, met: met(criterion.text) }))
    : saved;
}

// A quick marker can be ahead of the rubric. The key then waits, with the student it was meant for.
function withRubric(action) {
  const [student, part] = [currentStudent(), currentPart()];
  if (!student.items[part.id])
    return say(`${part.id} has no written work. Press a to type an answer.`);
  const question = questionFor(student, part);
  const act = () => action(student, part.id, criteriaOf(student, part));
  if (question.value) return act();
  question
    .load()
    .then((arrived) =>
      arrived ? act() : say("The rubric is not loaded. Press p to give points."),
    );
}

const ticked = (criteria, isMet) =>
  criteria.map(({ text, points, met }, index) => ({ text, points, met: isMet(met, index) }));

export const tick = (number) =>
  withRubric((student, item, criteria) => {
    if (number > criteria.length)
      return say(`There is no criterion ${number}. Press p to give points.`);
    award(student, item, {
      criteria: ticked(criteria, (met, index) => met !== (index === number - 1)),
      points: null,
    });
  });

export const tickAll = (met) =>
  withRubric((student, item, criteria) => {
    const direct = met ? student.items[item].worth : 0;
    award(student, item, {
      criteria: ticked(criteria, () => met),
      points: criteria.length ? null : direct,
    });
  });

function forItems(edit) {
  const student = currentStudent();
  record(itemsOf(student, currentPart()).flatMap((item) => edit(student, item)));
}

export const unmark = () =>
  forItems((student, item) => change(student, item, "award", { criteria: [], points: null }));

export const untype = () =>
  forItems((student, item) => change(student, item, "answer", { answer: null }));

export const confirmPoints = () =>
  forItems((student, item) => {
    const { changed, points, entry } = student.items[item];
    return changed ? change(student, item, "award", entry.criteria.length ? {} : { points }) : [];
  });

// Returns where the undone step was made. What another tab has changed since is left alone.
export function undo() {
  open = null;
  const step = steps.pop();
  if (!step) return say("There is nothing to undo.");
  const student = studentWith(step[0].student);
  const what = `${step.map(({ item }) => item).join(", ")} of ${nameOf(student)}`;
  const intact = step.every(
    ({ item, kind, after }) => gist(picked(entryOf(student, item), kind)) === gist(after),
  );
  if (intact) step.forEach((made) => send({ ...made, before: made.after, after: made.before }));
  say(intact ? `Undone: ${what}.` : `Not undone: another tab has changed ${what}.`);
  return {
    student: exam.students.indexOf(student),
    part: exam.parts.findIndex(({ id }) => id === partOf(step[0].item)),
  };
}
