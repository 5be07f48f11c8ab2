# Publishes the course on GitHub Pages if its notebooks pass nbval and the site builds.
# It serves a copy of the course's repository, and a folder from `qlib init` with the wheel in it.
name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # For the notebooks on Spark.
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      # The build fetches the Python that runs in the pages with npm.
      - uses: actions/setup-node@v5
        with:
          node-version: "22"
      - name: Install the library
        run: |
          shopt -s nullglob
          wheels=(qlib_course-*.whl)
          if [[ -f qlib/__init__.py ]]; then
            pins=requirements.txt
            library=(--editable ".[exams,spark]")
          elif ((${#wheels[@]} == 1)); then
            pins="$RUNNER_TEMP/requirements.txt"
            unzip -p "${wheels[0]}" qlib/bundle/requirements.txt >"$pins"
            library=("./${wheels[0]}[exams,spark]")
          else
            echo "::error::Commit exactly one qlib_course wheel, beside _config.yml."
            exit 1
          fi
          pip install --constraint "$pins" "${library[@]}" nbval pytest-xdist
      - name: Check the notebooks of the included chapters
        env:
          OPENBLAS_NUM_THREADS: "1"
        run: |
          qlib notebooks >"$RUNNER_TEMP/notebooks"
          xargs -r -d '\n' -a "$RUNNER_TEMP/notebooks" pytest --nbval -n 2 --dist loadscope
      - name: Build the site
        run: qlib build --pdf
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html

  publish:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
