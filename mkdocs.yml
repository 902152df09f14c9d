# `mkdocs serve` shows the manual. `mkdocs build --strict` fails on a broken link or anchor.
site_name: portclust
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - Start: [index.md, tutorial.md]
  - Guides: [backtest.md, global.md, diagnose.md, models.md, trading.md, skfolio.md]
  - Method: [method.md, weights.md, costs.md]
  - Evidence: [studies.md, study-paper.md, study-regimes.md, speed.md]
  - Reference: [settings.md, data.md, results.md, pictures.md, sweeps.md, steps.md, api.md]
  - development.md
