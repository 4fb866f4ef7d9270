name: ksweep compare
description: Time a pull request's kernels against its base, and fail on a regression.
inputs:
  sweeps:
    description: Sweep files, one to a line.
    required: true
  base:
    description: The ref to compare with. By default, the commit that the pull request was merged onto.
    default: ""
  fail-above:
    description: Fail when a shape is slower by more than this.
    default: 2%
  allow-missing:
    description: Let the pull request drop shapes.
    default: "false"
  pin:
    description: Compare fixed variants, not the winners. Either `baseline` or a table's path.
    default: ""
  ksweep:
    description: The path of a ksweep binary. By default it is built.
    default: ""
  artifact:
    description: The name of the uploaded report.
    default: ksweep-report
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/compare-pull-request"'
      env:
        KSWEEP: ${{ inputs.ksweep }}
        KSWEEP_SWEEPS: ${{ inputs.sweeps }}
        KSWEEP_BASE: ${{ inputs.base }}
        KSWEEP_EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        KSWEEP_FAIL_ABOVE: ${{ inputs.fail-above }}
        KSWEEP_ALLOW_MISSING: ${{ inputs.allow-missing }}
        KSWEEP_PIN: ${{ inputs.pin }}
        KSWEEP_REPORT: ${{ runner.temp }}/ksweep-report
    - if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/ksweep-report
        if-no-files-found: ignore
