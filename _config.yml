title: From Tokens to Logits
author: the From Tokens to Logits authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [.venv, _build, "**/_build", work, docs, src, tests, "**.ipynb_checkpoints"]

# Set this with `python run.py address URL`, which also writes it into each notebook's install cell.
# Pages then get their Colab and Binder buttons. For one build, T2L_REPOSITORY replaces it.
repository:
  url: ""
  branch: main

execute:
  execute_notebooks: "off" # notebooks are stored with their outputs, and nbval proves them true

parse:
  myst_enable_extensions: [dollarmath, colon_fence]

sphinx:
  extra_extensions: [t2l.site]
  local_extensions: { tools.site_downloads: . }
  recursive_update: true
  config:
    t2l_no_binder: # its five processes come too near the 2 GB at which Binder stops a kernel
      - chapters/15-more-than-one-device
    html_theme_options: { navbar_persistent: [] } # or the theme adds a bar with a second search box
    myst_heading_anchors: 3
    mathjax_path: mathjax/tex-chtml.js
    mathjax3_config:
      options: { enableMenu: false }
    nb_ipywidgets_js: {}
    nb_merge_streams: true
    nb_mime_priority_overrides:
      - [html, application/vnd.jupyter.widget-view+json, null]
    html_context: { default_mode: auto }
