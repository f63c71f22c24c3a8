site_name: OCT Triage manual
# The web server serves this folder at /manual/. setup.py builds it for every kind of install.
site_dir: frontend/public/manual
copyright: OCT Triage is not a certified medical device.
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

exclude_docs: |
  /theme/
  *.py
  __pycache__/
  *.map
  /assets/javascripts/lunr/
  /assets/images/

theme:
  name: material
  custom_dir: docs/theme
  font: false
  logo: assets/icon.svg
  favicon: assets/icon.svg
  palette: {scheme: slate, primary: black, accent: light blue}
  features: [navigation.sections, navigation.footer, search.highlight, content.code.copy]

extra: {generator: false}
extra_css: [assets/manual.css]

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences

nav:
  - A clinic's first morning: index.md
  - Reading:
      - reading/worklist.md
      - reading/viewer.md
      - reading/follow-up.md
  - Running a programme:
      - programme/intake.md
      - programme/patients.md
      - programme/workflow.md
      - programme/reports.md
      - programme/thresholds.md
      - programme/learning.md
      - programme/users.md
      - programme/audit.md
  - Operating:
      - operating/installing.md
      - operating/containers.md
      - operating/receiving.md
      - operating/storage.md
      - operating/backup.md
      - operating/status.md
      - operating/faults.md
      - operating/security.md
      - operating/sizing.md
  - Reference:
      - reference/glossary.md
      - reference/formats.md
      - reference/commands.md
      - reference/api.md
      - reference/model-card.md
      - reference/scoring.md
      - reference/statistics.md
      - reference/outputs.md
      - reference/performance.md
  - Developing:
      - developing/index.md
      - developing/architecture.md
      - developing/library.md
