// Typeset and fit every slide while all of them are laid out, and then start reveal.js.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isPreview = new URLSearchParams(location.search).has("receiver");

// Slides that a lecturer has overfilled get smaller type, so that nothing is cut off.
function shrink(element, overflows) {
  const size = parseFloat(getComputedStyle(element).fontSize);
  for (let percent = 96; percent >= 40 && overflows(); percent -= 4) {
    element.style.fontSize = `${(size * percent) / 100}px`;
    element.dataset.shrunk = percent;
  }
}

function fit() {
  for (const block of all(".body :is(.math.block, pre, table)")) {
    const content = block.querySelector("mjx-math");
    const room = block.matches("table") ? block.parentElement : block;
    const width = () => (content ? content.offsetWidth : block.scrollWidth);
    shrink(block, () => width() > room.clientWidth + 1);
  }
  const overflows = (body) => body.scrollHeight > body.clientHeight + 1;
  const plain = all(".body:not(:has(img, .explorer))");
  for (const body of plain) body.classList.add("roomy");
  for (const body of plain.filter(overflows)) body.classList.remove("roomy");
  for (const body of all(".body")) shrink(body, () => overflows(body));
}

async function start() {
  await MathJax.typesetPromise(all(".math"));
  for (const formula of all(".steps")) {
    const [, ...later] = formula.querySelector("mjx-itable")?.children ?? [];
    for (const line of later) line.classList.add("fragment");
  }
  for (const question of all(":is(.body, .column) > .question")) {
    const slide = question.closest("section");
    slide.classList.toggle("asks", slide.querySelector(".fragment") !== null);
  }
  document.body.offsetHeight; // A font is requested only once something is laid out in it.
  await document.fonts.ready;
  fit();
  document.documentElement.classList.remove("preparing");
  await Reveal.initialize({
    width: 1920,
    height: 1080,
    margin: 0,
    minScale: 0.05,
    maxScale: 4,
    center: false,
    display: "flex",
    hash: true,
    // The speaker's view counts from 0 when it opens its previews.
    hashOneBasedIndex: !isPreview,
    transition: "none",
    controls: false,
    scrollActivationWidth: null,
    defaultTiming: 60, // Without one, the speaker's view shows no pace.
    plugins: [RevealNotes],
  });
}

MathJax.startup = {
  typeset: false,
  pageReady: () => MathJax.startup.defaultPageReady().then(start),
};

document.querySelector("#print").onclick = () => print();
document.querySelector("#speaker").onclick = () => Reveal.getPlugin("notes").open();

// A slider that kept the focus would take the keys that turn the slides.
addEventListener("pointerup", () => document.activeElement?.closest(".explorer input")?.blur());
for (const explorer of all(".explorer")) explorer.dataset.preventSwipe = "";

// A slider that is moved in the speaker's view moves on the projector too.
addEventListener("input", ({ target }) => {
  const slider = all(".explorer input").indexOf(target);
  if (isPreview) parent.opener?.postMessage({ slider, value: target.value }, "*");
});
addEventListener("message", ({ source, data }) => {
  const slider = source?.parent?.opener === window && all(".explorer input")[data?.slider];
  if (slider) Object.assign(slider, { value: data.value }).dispatchEvent(new Event("input"));
});
