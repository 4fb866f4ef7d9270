# For a repository that holds ksweep as the submodule third_party/ksweep.
compare-kernels:
  image: nvidia/cuda:13.0.0-devel-ubuntu24.04
  tags: [gpu]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_SUBMODULE_STRATEGY: recursive
    KSWEEP_FAIL_ABOVE: 2%
    KSWEEP_SWEEPS: |
      sweeps/decode.json
      sweeps/prefill.json
  script:
    - third_party/ksweep/scripts/install-packages git ca-certificates
    - third_party/ksweep/scripts/compare-pull-request
  artifacts:
    when: always
    expose_as: Kernel report
    paths: [ksweep-report/]
