// Opens the exam, draws the page after each change, and loads what comes next.

import { showSaving } from "./alarm.js";
import { request } from "./api.js";
import { byId, make } from "./dom.js";
import { questionFor } from "./editing.js";
import { loadMathJax } from "./formulas.js";
import { listenToKeys, showTools } from "./keys.js";
import { showMarks } from "./marks.js";
import { nextUnmarked, resume } from "./moving.js";
import { buildProgress, showProgress } from "./progress.js";
import { showReading, workFor } from "./reading.js";
import { startSaving } from "./saving.js";
import { changed, exam, onChange, place } from "./state.js";

const AHEAD = 4;
let visited;
const loading = new Set();

// Where the marker is, and may be next. The nearest come first.
function nearby() {
  const { student, part, whole } = place;
  const paper = (index) => exam.parts.map((_, each) => ({ student: index, part: each }));
  const next = Array.from({ length: AHEAD }, (_, step) => ({ student: student + step + 1, part }));
  const around = whole
    ? [...paper(student), { student: student + 1, part: 0 }]
    : [nextUnmarked(), ...next];
  return [{ student, part }, ...around, { student, part: part + 1 }, { student: student - 1, part }]
    .map((spot) => [exam.students[spot?.student], exam.parts[spot?.part]])
    .filter((pair) => pair.every(Boolean));
}

// One of each kind at a time: a jump waits for little, and a save never waits for a connection.
async function loadNearby(kind) {
  if (loading.has(kind)) return;
  const missing = nearby()
    .map((spot) => kind(...spot))
    .find(({ value }) => !value);
  if (!missing) return;
  loading.add(kind);
  const arrived = await missing.load();
  loading.delete(kind);
  if (arrived) changed();
}

function draw() {
  showSaving();
  showTools();
  showProgress();
  showMarks();
  showReading();
  const here = `${place.student} ${place.part} ${place.whole}`;
  if (here !== visited) {
    byId("parts").children[place.part].scrollIntoView({ inline: "nearest", block: "nearest" });
    document.querySelector(".whole .current")?.scrollIntoView({ block: "nearest" });
  }
  visited = here;
  [workFor, questionFor].forEach(loadNearby);
}

try {
  const [opened] = await Promise.all([request("exam", null, 0), loadMathJax()]);
  Object.assign(exam, opened);
  resume(opened.place);
  buildProgress();
  listenToKeys();
  startSaving();
  onChange(draw);
  draw();
} catch (error) {
  byId("alarm").append(make("div", {}, `The exam could not be opened. ${error.message}`));
  throw error;
}
