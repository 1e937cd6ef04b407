#!/usr/bin/env bash
# fuzz.sh FOLDER: the GitHub action's work. It builds, fuzzes, and fills FOLDER/results, which becomes
# the artifact. FOLDER/corpus lasts from run to run, and FOLDER/scanning.sarif goes to code scanning.
# The INPUT_ variables are the action's inputs.
set -euo pipefail
shopt -s nullglob
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=scripts/action/base.sh
source "$here/base.sh"
# shellcheck source=scripts/action/results.sh
source "$here/results.sh"

folder=$1 since=${INPUT_SINCE:-}
out=$folder/out results=$folder/results corpus=$folder/corpus seeds=$folder/seeds log=$folder/log
rm -rf "$out" "$results" "$seeds" "$log" "$folder"/{base,all,brought,given,kept,scanning.sarif}
mkdir -p "$results" "$corpus" "$seeds"

# A runner's own settings are not ours to change. A seed that hangs is a fault to report.
export AFL_NO_UI=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1 AFL_IGNORE_SEED_PROBLEMS=1

# Whatever fails, the job gets a summary, and does not pass.
problems=() stage='read its inputs' verdict=1
finish() {
  [[ -z $stage ]] || problems+=("The action could not $stage.")
  [[ -z $stage ]] || echo '## Bayzzer' >>"$GITHUB_STEP_SUMMARY"
  ((${#problems[@]} == 0)) || printf '\nCould not check: %s See the log.\n' "${problems[@]}" | tee -a "$GITHUB_STEP_SUMMARY" "$results/problems.txt" >&2
  echo 'reported=true' >>"$GITHUB_OUTPUT"
  [[ -s $folder/scanning.sarif ]] || echo 'no-sarif=true' >>"$GITHUB_OUTPUT"
  exit $((verdict == 0 && ${#problems[@]} > 0 ? 1 : verdict))
}
trap finish EXIT

# split NAME TEXT: as a shell would by spaces and quotes, but with nothing expanded.
split() {
  xargs -r printf '%s\0' <<<"$2" >"$folder/words"
  mapfile -d '' "$1" <"$folder/words"
}

build() { CC=bayzzer-cc CXX=bayzzer-c++ bash -eo pipefail -c "$INPUT_BUILD"; }

# Of a command that tells of faults, a public log gets only an error.
discreetly() {
  is_public || {
    "$@"
    return
  }
  local status=0
  "$@" >"$log" 2>&1 || status=$?
  ((status != 1)) || grep -a -B1 '^  fix: ' "$log" >&2 || true
  return "$status"
}

program=() options=() aims=()
split program "$INPUT_PROGRAM"
split options "${INPUT_OPTIONS:-}"
[[ -z $since ]] || fetch_history "$since"
[[ -z $since ]] || ! is_public || cp -a . "$folder/base"

stage='build the program'
build

stage='fuzz'
seconds=$INPUT_SECONDS note=
if [[ -n $since && -d ${program[0]} ]]; then
  aims=("--since=$since")
elif [[ -n $since ]]; then
  if bayzzer analyze "${program[0]}" "--since=$since" --json >"$folder/change.json"; then
    aims=("--since=$since")
    note=$(jq -r -L "$here" 'include "summary"; change' "$folder/change.json")
    # The corpus still runs, since code scanning closes the alerts that an upload lacks.
    jq -e '.flagged_blocks > 0 or .has_unknown_change' "$folder/change.json" >/dev/null || seconds=1
  else
    problems+=('What has changed could not be told, so the whole program was fuzzed.')
  fi
fi

# Earlier faults are seeds, so those that still happen are found again at once.
if [[ -d ${program[0]} ]]; then
  # A copy, since only keep_corpus knows what may be cached.
  mkdir -p "$folder/given" "$corpus"/{entries,faults}
  cp -r "$corpus/entries/." "$folder/given"
  cp -r "$corpus/faults" "$seeds"
  [[ -z ${INPUT_SEEDS:-} ]] || cp -rL -- "$INPUT_SEEDS/." "$folder/given"
  aims+=(--corpus "$folder/given")
else
  cp -r "$corpus/." "$seeds"
  [[ -z ${INPUT_SEEDS:-} ]] || cp -rL -- "$INPUT_SEEDS" "$seeds/own"
fi
# AFL++ needs one that neither crashes nor hangs.
echo seed >"$seeds/last"
discreetly bayzzer fuzz -i "$seeds" -o "$out" -j "$(nproc)" -V "$seconds" "${aims[@]}" -- "${program[@]}" ||
  problems+=('The fuzzer stopped early.')

stage='make its report'
verdict=0
discreetly write_report "$folder/all" report "$out" "${options[@]}" --fail-on-fault || verdict=$?
if [[ ! -s $folder/all/report.json ]]; then
  problems+=('The report failed with the options that were given.')
  discreetly write_report "$folder/all" report "$out" --fail-on-fault || verdict=$?
fi
found=$verdict verdict=1
publish "$note"
keep_corpus ${#problems[@]}
stage='' verdict=$found
