name: Bayzzer
description: Fuzzes the lines that a change touches, and reports what became of each.

inputs:
  build:
    description: The shell command that builds the harness. CC and CXX are set for it.
    required: true
  program:
    description: The harness, or a folder of harnesses, and any arguments, with @@ for an input file.
    required: true
  seeds:
    description: A folder of seed inputs. For a folder of harnesses, it has one for each, by name.
    default: ''
  seconds:
    description: How long to fuzz.
    default: '300'
  since:
    description: The revision to compare with. By default, a pull request's base branch; in other runs, none.
    default: ''
  options:
    description: More options of `bayzzer report`. A new crash always fails the job.
    default: ''
  details:
    description: Set it to `all` to show, on a public repository too, the faults that the change did not bring.
    default: ''
  name:
    description: Tells this harness's corpus, alerts and artifact from those of the others.
    default: harness
  upload-sarif:
    description: Whether to upload the faults to code scanning, which needs `security-events` to be `write`.
    default: 'true'

runs:
  using: composite
  steps:
    - id: version
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/key.sh" >>"$GITHUB_OUTPUT"'
    - id: installation
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/bayzzer-prefix
        key: ${{ steps.version.outputs.key }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/install.sh" "$RUNNER_TEMP/bayzzer-prefix"'
    - if: steps.installation.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/bayzzer-prefix
        key: ${{ steps.version.outputs.key }}
    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/bayzzer-${{ inputs.name }}/corpus
        key: bayzzer-corpus-${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: bayzzer-corpus-${{ inputs.name }}/
    - id: fuzz
      shell: bash
      env:
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_SEEDS: ${{ inputs.seeds }}
        INPUT_SECONDS: ${{ inputs.seconds }}
        INPUT_SINCE: ${{ inputs.since || github.base_ref }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_DETAILS: ${{ inputs.details }}
        INPUT_NAME: ${{ inputs.name }}
      run: '"$GITHUB_ACTION_PATH/scripts/action/fuzz.sh" "$RUNNER_TEMP/bayzzer-$INPUT_NAME"'
    - if: ${{ !cancelled() && steps.fuzz.outputs.reported == 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/bayzzer-${{ inputs.name }}/corpus
        key: bayzzer-corpus-${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
    - if: ${{ !cancelled() && steps.fuzz.outputs.reported == 'true' }}
      uses: actions/upload-artifact@v4
      with:
        name: bayzzer-${{ inputs.name }}
        path: ${{ runner.temp }}/bayzzer-${{ inputs.name }}/results
    - if: ${{ !cancelled() && steps.fuzz.outputs.reported == 'true' && steps.fuzz.outputs.no-sarif != 'true' && inputs.upload-sarif == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ runner.temp }}/bayzzer-${{ inputs.name }}/scanning.sarif
