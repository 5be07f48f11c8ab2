// Runs before the page is drawn, and before MathJax loads.

const dark = matchMedia("(prefers-color-scheme: dark)");
dark.onchange = () => (document.documentElement.dataset.theme = dark.matches ? "dark" : "light");
dark.onchange();

// These packages have no command that loads code, makes a link or sets a style by name.
window.MathJax = {
  loader: {
    paths: { mathjax: new URL("mathjax", location).href },
    load: ["input/tex-base", "[tex]/ams", "[tex]/boldsymbol", "output/svg", "a11y/assistive-mml"],
  },
  startup: { typeset: false },
  svg: { fontCache: "none" },
  tex: {
    packages: ["base", "ams", "boldsymbol"],
    formatError: (_jax, error) => {
      throw error;
    },
  },
};
