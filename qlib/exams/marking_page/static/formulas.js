// Typeset formulas. One that cannot be typeset, or may not be, is shown as it was typed.

import { make } from "./dom.js";
import { exam } from "./state.js";

const LONGEST = 1500;
const KEPT = 1000;
// Past this many characters of LaTeX the rest stays text, so that no answer can stall the page.
const MOST_FOR_AN_ANSWER = 6000;
// A student's formula may use only these. None defines, links, loads, hides or moves anything.
const COMMANDS = new Set(
  `alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi
  rho varrho sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi
  Omega ell infty partial nabla prime top perp emptyset forall exists neg frac dfrac tfrac binom sqrt
  sum prod int lim min max inf sup arg det dim exp ln log sin cos tan Pr operatorname hat widehat bar
  overline underline tilde widetilde vec dot ddot underbrace overbrace boxed text textbf textit
  textrm mathrm mathbf mathit mathbb mathcal mathsf boldsymbol cdot times div pm mp ast star circ
  cap cup setminus land lor wedge vee le leq ge geq lt gt ne neq approx sim simeq equiv propto ll gg
  leqslant geqslant in notin subset subseteq mid to gets mapsto rightarrow leftarrow Rightarrow
  Leftarrow Leftrightarrow leftrightarrow longrightarrow Longrightarrow implies iff therefore dots
  ldots cdots vdots ddots left right big Big bigg Bigg bigl bigr Bigl Bigr langle rangle lceil rceil
  lfloor rfloor vert Vert lvert rvert lVert rVert quad qquad limits displaystyle colon begin end`.split(
    /\s+/,
  ),
);
const ENVIRONMENT = /\\(?:begin|end)\{(?:aligned|align\*?|cases|[pbv]?matrix)\}/g;
// Code comes first, so that dollars in it are no formula. "$5 and $10" is none either.
const PIECES = new RegExp(
  [
    /`[^`]*`|\\\$/,
    /\$\$(?<block>[^$]+)\$\$/,
    /\\\[(?<bracketed>[^$]{1,1500}?)\\\]/,
    /\\\((?<round>[^$\n]{1,1500}?)\\\)/,
    /\$(?<inline>[^\s$`](?:[^$`\n]*[^\s$`])?| [^$`\n]+ )\$(?!\d)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);

export async function loadMathJax() {
  await MathJax.startup.promise;
  // The content security policy allows no <style> element, so its rules are adopted instead.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(MathJax.svgStylesheet().textContent);
  document.adoptedStyleSheets = [sheet];
}

// Most formulas are the same from one student to the next.
const typesetBefore = new Map();

function typeset(tex, display) {
  const key = `${display} ${tex}`;
  if (typesetBefore.size > KEPT) typesetBefore.clear();
  try {
    if (!typesetBefore.has(key)) typesetBefore.set(key, MathJax.tex2svg(tex, { display }));
    return typesetBefore.get(key).cloneNode(true);
  } catch {
    return null;
  }
}

function isHarmless(tex) {
  const rest = tex.replace(ENVIRONMENT, "");
  // A % hides the rest of its line, and \\[9em] moves it.
  if (tex.length > LONGEST || /\\(?:begin|end)|\\\\\*?\s*\[/.test(rest)) return false;
  return [...rest.matchAll(/\\([a-zA-Z]+)|\\[^]|%/g)].every(
    ([token, command]) => token !== "%" && (!command || COMMANDS.has(command)),
  );
}

// Returns a function for each text of one answer: plain text, with the harmless formulas typeset.
export function studentTexts() {
  const budget = { left: MOST_FOR_AN_ANSWER };
  return (text) => studentText(text, budget);
}

function studentText(text, budget) {
  const nodes = [];
  let done = 0;
  for (const found of text.matchAll(PIECES)) {
    const { block, bracketed, round, inline } = found.groups;
    const tex = block ?? bracketed ?? round ?? inline;
    if (!tex || !isHarmless(tex)) continue;
    budget.left -= tex.length + 10;
    const formula = budget.left > 0 && typeset(tex, Boolean(block ?? bracketed));
    if (!formula) continue;
    const shown = make("span", { class: "formula", title: found[0] }, formula);
    const before = text.slice(done, found.index);
    done = found.index + found[0].length;
    if (block ?? bracketed) {
      shown.classList.add("displayed");
      nodes.push(before.trimEnd(), shown);
      while (text[done] === "\n") done += 1;
    } else nodes.push(before, shown);
  }
  return make("div", { class: "prose" }, nodes, text.slice(done));
}

// Takes it out of the text, so that no line begins with the comma that follows a formula.
function punctuationAfter({ nextSibling: next }) {
  if (!(next instanceof Text && /^[,.;:]/.test(next.data))) return "";
  const [mark] = next.data;
  next.deleteData(0, 1);
  return mark;
}

// Only for the HTML that the server made of a question's own Markdown.
export function questionText({ html }, tag = "div") {
  const node = make(tag, { lang: exam.language });
  node.innerHTML = html;
  for (const holder of node.querySelectorAll(".math")) {
    const formula = typeset(holder.textContent, !holder.classList.contains("inline"));
    if (!formula) continue;
    // A screen reader repeats a table's headers as plain text, which a formula alone does not have.
    if (holder.closest("th")) {
      holder.setAttribute("role", "math");
      holder.setAttribute("aria-label", holder.textContent.replaceAll("\\", ""));
    }
    holder.replaceChildren(formula, punctuationAfter(holder));
  }
  return node;
}
