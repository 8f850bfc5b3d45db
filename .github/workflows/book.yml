name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cpu:
    name: CPU, ${{ matrix.os }}, Python ${{ matrix.python }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: ubuntu-latest, python: "3.15" }
          - { os: windows-latest, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    # Windows and macOS report their results without holding back the site.
    continue-on-error: ${{ matrix.os != 'ubuntu-latest' }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the tests compare with the released commit
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install Chinese and emoji fonts, and actionlint
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y fonts-noto-cjk fonts-noto-color-emoji
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
          echo "$(go env GOPATH)/bin" >> "$GITHUB_PATH"
      - run: python run.py test

  gpu:
    name: Notebooks on a GPU
    # Skipped until the repository variable GPU_RUNNER holds a runner's label. Code from a pull
    # request never runs there, since such a runner is often somebody's own machine.
    if: vars.GPU_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.GPU_RUNNER || 'ubuntu-latest' }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: nvidia-smi
      - run: python run.py test --device cuda --only notebooks
      - name: Show the report as the job's summary
        if: ${{ !cancelled() && hashFiles('_build/notebook-report.md') != '' }}
        shell: bash
        run: cat _build/notebook-report.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: notebook-report
          path: _build/notebook-report.md

  publish:
    name: Publish to Pages
    needs: [cpu, gpu]
    if: >-
      !cancelled() && github.ref == 'refs/heads/main' && github.event_name != 'pull_request' &&
      needs.cpu.result == 'success' &&
      (needs.gpu.result == 'success' || needs.gpu.result == 'skipped')
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - run: python run.py build
        env:
          # For the site's buttons and install cells. Colab, Binder and pip cannot read a private one.
          T2L_REPOSITORY: >-
            ${{ !github.event.repository.private && github.event.repository.html_url || '' }}
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html
      - id: deploy
        uses: actions/deploy-pages@v5
