// What the theme leaves out for phones, keyboards and screen readers.
(() => {
  const WIDE = ".math, pre, .output.text_html, .pst-scrollable-table-container, dt.sig";
  const SLACK = 2; // Pixels by which rounding may make a box seem to overflow.
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  // Centring an equation reserves room for its number on both sides, which a phone cannot spare.
  if (window.MathJax && matchMedia("(max-width: 600px)").matches) {
    MathJax.chtml = { ...MathJax.chtml, displayAlign: "left" };
  }

  function nameMenuToggles() {
    for (const toggle of document.querySelectorAll(".bd-sidenav details > summary")) {
      const part = toggle.closest("li").querySelector("a").textContent;
      toggle.setAttribute("aria-label", `Pages under ${part}`);
    }
  }

  function hiddenSides(box) {
    const beyond = box.scrollWidth - box.clientWidth - box.scrollLeft;
    return [box.scrollLeft > SLACK && "left", beyond > SLACK && "right"].filter(Boolean).join(" ");
  }

  // `data-more` names the sides on which a formula, table or listing goes on.
  function markOverflow(boxes) {
    // Reading every box before changing any costs one layout, and not one for each.
    for (const [box, sides] of boxes.map((box) => [box, hiddenSides(box)])) {
      if (!sides) delete box.dataset.more;
      // Without the focus, the arrow keys could not scroll it.
      else [box.dataset.more, box.tabIndex] = [sides, 0];
    }
  }

  function watchOverflow() {
    const all = (kind) => [...document.querySelectorAll(`.bd-article :is(${kind})`)];
    const sizes = new ResizeObserver((changes) => markOverflow(changes.map((one) => one.target)));
    const onScroll = ({ target }) => markOverflow([target]);
    const watch = (box) => {
      sizes.unobserve(box); // Observing it anew has it looked at again.
      sizes.observe(box);
      box.addEventListener("scroll", onScroll, { passive: true });
    };
    all(WIDE).forEach(watch);
    // What the reader's own code prints comes later, and changes.
    const outputs = new MutationObserver(() => all(".runner-output").forEach(watch));
    all(".runner").forEach((runner) => outputs.observe(runner, { childList: true, subtree: true }));
    // Formulas and fonts arrive later, and can widen what is in a box without resizing the box.
    addEventListener("load", async () => {
      await window.MathJax?.startup?.promise;
      await document.fonts.ready;
      markOverflow(all(WIDE));
    });
  }

  function enlarge(picture, opener) {
    const dialog = make("dialog", { className: "zoomed" });
    const view = make("div", { className: "zoomed-view", tabIndex: 0, autofocus: true });
    const large = make("img", { src: picture.src, alt: picture.alt, className: "dark-light" });
    dialog.setAttribute("aria-label", "Enlarged figure");
    large.style.setProperty("--natural-width", `${picture.naturalWidth}px`);
    view.append(large);
    dialog.append(make("button", { type: "button", textContent: "Close" }), view);
    dialog.addEventListener("click", () => dialog.close());
    // Sphinx takes this key for itself, so the dialog would not close of its own accord.
    dialog.addEventListener("keydown", ({ key }) => key === "Escape" && dialog.close());
    dialog.addEventListener("close", () => {
      dialog.remove();
      opener.focus({ preventScroll: true });
    });
    document.body.append(dialog);
    dialog.showModal();
  }

  function offerZoom() {
    const pictures = ".bd-article :is(figure, .cell_output) img:not(a img)";
    for (const picture of document.querySelectorAll(pictures)) {
      const button = make("button", { type: "button", className: "zoom", title: "Enlarge" });
      button.setAttribute("aria-haspopup", "dialog");
      picture.replaceWith(button);
      button.append(picture);
      button.addEventListener("click", () => enlarge(picture, button));
    }
  }

  function closeDrawersAfterChoice() {
    for (const drawer of document.querySelectorAll("dialog[id$='-sidebar-modal']")) {
      drawer.addEventListener("click", ({ target }) => {
        const link = target.closest("a[href]");
        if (!link) return;
        // On closing, the theme gives the focus back to its button, which would scroll the page.
        drawer.addEventListener("close", () => goTo(link), { once: true });
        drawer.close();
      });
    }
  }

  function goTo(link) {
    const section = document.getElementById(decodeURIComponent(link.hash.slice(1)));
    if (!section || link.pathname !== location.pathname) return;
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  }

  document.addEventListener("DOMContentLoaded", () => {
    nameMenuToggles();
    watchOverflow();
    offerZoom();
    closeDrawersAfterChoice();
  });
})();
