name: finegrind
description: Count a benchmark's instructions at the base and the head, and fail if they grew
branding: {icon: activity, color: orange}

inputs:
  run:
    description: The benchmark's command line
    required: true
  build:
    description: The shell commands that build it, in a fresh checkout
    default: ""
  limit:
    description: The growth that is allowed
    default: 2%
  base:
    description: The revision to compare with; by default the pull request's base, or the commit before the push
    default: ""
  working-directory:
    description: The folder of the checkout in which to build and run
    default: .
  record-options:
    description: More options for `finegrind record`
    default: ""
  diff-options:
    description: More options for `finegrind diff`
    default: ""
  artifact:
    description: The name under which the page and the profiles are uploaded; empty uploads nothing
    default: finegrind
  finegrind:
    description: An archive of `make portable`, as a file or URL, or a git URL; by default this action's source is built
    default: ""

outputs:
  profiles:
    description: The folder that holds old.out, new.out, change.md and change.html
    value: ${{ steps.compare.outputs.profiles }}

runs:
  using: composite
  steps:
    - id: compare
      shell: sh
      run: '"$GITHUB_ACTION_PATH/scripts/github-action"'
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_LIMIT: ${{ inputs.limit }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_RECORD_OPTIONS: ${{ inputs.record-options }}
        INPUT_DIFF_OPTIONS: ${{ inputs.diff-options }}
        INPUT_FINEGRIND: ${{ inputs.finegrind }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
    - if: ${{ !cancelled() && inputs.artifact && steps.compare.outputs.profiles }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.profiles }}
        if-no-files-found: ignore
