"""Open a deck as a lecture room's computer would, and find what its audience could not read."""

PROJECTOR = {"width": 1920, "height": 1080}
FAULTS = r"""() => {
  const faults = [], slides = [...document.querySelectorAll(".slides > section")];
  document.documentElement.classList.add("preparing");
  const styles = slides.map(slide => slide.style.cssText);
  for (const slide of slides) slide.style.cssText = "display: flex !important; transform: none";
  slides.forEach((slide, i) => {
    const all = selector => [...slide.querySelectorAll(selector)];
    const title = slide.querySelector("h1, h2"), body = slide.querySelector(".body");
    const say = what => faults.push(`slide ${i + 1} (${title.textContent.slice(0, 50)}): ${what}`);
    if (body.dataset.shrunk) say(`overflows: its type was shrunk to ${body.dataset.shrunk}%`);
    if (title.offsetHeight > 2.5 * parseFloat(getComputedStyle(title).lineHeight))
      say("the title takes over two lines");
    for (const part of all(".body :is(p, li, pre, table, mjx-math, figure, .explorer)")) {
      const box = part.getBoundingClientRect();
      const room = part.closest(".column, .body").getBoundingClientRect();
      if (box.right > room.right + 3 || box.left < room.left - 3 || box.bottom > room.bottom + 12)
        say(`${part.localName} overflows`);
    }
    for (const part of all(".body [data-shrunk]")) {
      const size = parseFloat(getComputedStyle(part).fontSize);
      if (size < (part.matches("pre") ? 28 : 32))
        say(`small text: a wide ${part.className || part.localName} shrank to ${size | 0}px`);
    }
    for (const image of all("figure img")) {
      const tall = image.clientHeight * image.naturalWidth / image.naturalHeight;
      if (Math.min(image.clientWidth, tall) < 1000 && Math.min(image.clientHeight,
          image.clientWidth * image.naturalHeight / image.naturalWidth) < 620)
        say("small figure: give it more room");
    }
    for (const explorer of all(".explorer")) {
      const chart = explorer.querySelector("svg"), drawn = chart?.viewBox.baseVal;
      if (!explorer.querySelector(".mark-path path")) say("the explorer is not drawn");
      else {
        const scale = Math.min(chart.clientWidth / drawn.width, chart.clientHeight / drawn.height);
        const sizes = [...chart.querySelectorAll("text")].map(t => t.getAttribute("font-size"));
        const size = scale * Math.min(...sizes.map(parseFloat));
        if (!(size >= 30)) say(`small explorer: its labels have ${size | 0}px. Give it more room`);
      }
    }
    for (const maths of all(".math"))
      if (!maths.querySelector("mjx-math") || maths.querySelector("mjx-merror, [mathcolor=red]"))
        say(`maths failed: ${maths.textContent.slice(0, 60)}`);
    const rest = slide.cloneNode(true);
    for (const part of rest.querySelectorAll(".math, pre, code, .explorer")) part.remove();
    const raw = rest.textContent.match(/.{0,20}(\$|\{\{|\}\}|\\[a-z]{2}|\*\*|\. \. \.).{0,20}/);
    if (raw) say(`raw markup: ${raw[0]}`);
  });
  slides.forEach((slide, i) => (slide.style.cssText = styles[i]));
  document.documentElement.classList.remove("preparing");
  return faults;
}"""


def open_deck(context, path, anchor=""):
    """The page, opened as a file, and a list that gathers its errors and its outside requests."""
    page, trouble = context.new_page(), []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("requestfailed", lambda request: trouble.append(f"failed: {request.url}"))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    page.goto(path.as_uri() + anchor)
    page.wait_for_selector(".reveal.ready", state="attached", timeout=120_000)
    return page, trouble
