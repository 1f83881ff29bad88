# Copy to .github/workflows/. It validates in four shards on each architecture, merges them into
# one report, and gates a pull request on the speed of its NEON kernels.
# A template: assay has been built on Debian, and not on these runners' Ubuntu.
name: assay
on: [push, pull_request]
permissions:
  contents: read

jobs:
  validate:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        shard: [1, 2, 3, 4]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: >
          scripts/run validate --suite precommit --known examples/ci/known.txt
          --shard ${{ matrix.shard }}/4 --json ${{ matrix.runner }}-${{ matrix.shard }}.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.runner }}-${{ matrix.shard }}
          path: ${{ matrix.runner }}-${{ matrix.shard }}.json

  report:
    needs: validate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: results-*, path: results, merge-multiple: true}
      # This fails if a shard is missing, after it has written both files.
      - run: scripts/run report results/*.json -o report.html -o summary.md
      - run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: report, path: report.html}

  # Instructions are counted under QEMU on x86. On Arm the two builds are timed in turns.
  speed:
    if: github.event_name == 'pull_request'
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - run: base/scripts/run list devices
      - run: >
          scripts/run bench --suite mobilenet_v2
          --plugin build/lib/assay/aarch64/backends/neon.so
          --against base/build/lib/assay/aarch64/backends/neon.so
