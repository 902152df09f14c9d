# `mkdocs serve` shows the manual. `mkdocs build --strict` fails on a broken link or anchor.
site_name: portclust
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - tutorial.md
  - Guides: [data.md, your-data.md, global.md, diagnose.md, models.md, weights.md, costs.md, steps.md, recipes.md, sweeps.md, trading.md]
  - Reference: [method.md, settings.md, results.md, pictures.md, api.md]
  - Evidence: [studies.md, study-paper.md, study-regimes.md, speed.md]
  - development.md
