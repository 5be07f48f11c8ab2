title: Regression, from means to quantile forests
author: the qlib course authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", docs, qlib, tests, benchmarks, exams, exercises/checks]

# Give the address of your copy on GitHub, run `qlib refresh`, and Colab and Binder buttons appear.
repository:
  url: ""
  branch: main

html:
  favicon: _static/favicon.svg

# The site shows the stored outputs, which nbval has checked.
execute:
  execute_notebooks: "off"

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx-mathjax-offline
    - qlib.course.site
    - qlib.explorers.sphinx_extension
  config:
    # Which chapters the course has: all, or chapter numbers such as [1, 2, 5] or [1-6, 10].
    included_chapters: all

    # Whose worked solutions are published: all, none, or chapter numbers such as [1, 2, 5].
    released_solutions: all

    language: en
    autodoc_typehints: none
    autodoc_member_order: bysource
    autodoc_default_options:
      members: true
      inherited-members: BaseEstimator,RegressorMixin,ClassifierMixin,TransformerMixin,tuple
      exclude-members: set_fit_request,set_predict_request,set_score_request,set_transform_request
    default_role: code
    # No page links to these. The search and the API reference do their work.
    html_use_index: false
    html_domain_indices: false
    napoleon_use_ivar: true
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
    myst_heading_anchors: 3
    myst_heading_slug_func: qlib.course.site.heading_anchor
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the {type}
    nb_code_prompt_hide: Hide the {type}
    # With every solution withheld, that part of the contents is empty.
    suppress_warnings: [etoc.glob]
    html_context:
      default_mode: auto
    html_theme_options:
      # Anything here would hide the menu on phones and double the search box.
      navbar_persistent: []
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
