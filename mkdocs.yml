site_name: neuroevo
use_directory_urls: false
hooks: [docs/mkdocs_hooks.py]
extra_css: [docs/site.css]

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as GitHub does

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., envs]
          options:
            preload_modules: [neuroevo_envs]
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_labels: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list
            filters: ["!^_"]

# With --strict, each of these fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/first-steps.md
      - docs/tutorials/your-own-game.md
      - docs/tutorials/self-play.md
      - docs/tutorials/your-own-function.md
  - How-to guides:
      - docs/how-to/install.md
      - docs/how-to/watching.md
      - docs/how-to/export.md
      - docs/how-to/python.md
      - docs/how-to/own-env.md
      - docs/how-to/stalls.md
      - docs/how-to/own-game.md
      - docs/how-to/own-network.md
      - docs/how-to/self-play.md
      - docs/how-to/functions.md
      - docs/how-to/large-models.md
      - docs/how-to/algorithms.md
      - docs/how-to/cma.md
      - docs/how-to/neat.md
      - docs/how-to/many-agents.md
      - docs/how-to/exploration.md
      - docs/how-to/plugins.md
      - docs/how-to/comparing.md
      - docs/how-to/gpu.md
      - docs/how-to/scaling.md
      - docs/how-to/life.md
  - Games:
      - docs/games/flappy.md
      - docs/games/racing.md
      - docs/games/snake.md
      - docs/games/volley.md
      - docs/games/connect-four.md
      - docs/games/walker.md
      - docs/games/double-pole.md
      - docs/games/arena.md
      - docs/games/arena-rules.md
      - docs/games/organisms.md
      - docs/games/organisms-rules.md
      - docs/games/meadow.md
      - docs/games/standard-tasks.md
      - docs/games/zoo.md
  - Reference:
      - docs/reference/glossary.md
      - docs/reference/commands.md
      - docs/reference/experiments.md
      - docs/reference/settings.md
      - docs/reference/api.md
      - docs/reference/files.md
      - docs/reference/speed.md
      - docs/reference/architecture.md
      - CHANGELOG.md
  - Studies:
      - studies/algorithms.md
      - studies/self-play.md
      - studies/mixed-problems.md
      - studies/snake.md
      - studies/walker-claims.md
      - studies/arena-claims.md
      - studies/organisms.md
      - studies/organisms-claims.md
      - studies/meadow.md
      - studies/kills.md
