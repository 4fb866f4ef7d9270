# Hosted runners have no GPU, so this compares the host kernel. For CUDA sweeps, name a GPU runner.
name: Kernels
on:
  pull_request:
    paths: ["kernels/**", "configs/**", "sweeps/**"]
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          sweeps: sweeps/gdn_decode_host.json
          fail-above: 5%
