#!/usr/bin/env bash
# fuzz.sh FOLDER: the GitHub action's work. It builds, fuzzes, and fills FOLDER/results. FOLDER/corpus
# lasts from run to run. The INPUT_ variables are the action's inputs.
set -euo pipefail
shopt -s nullglob

folder=$1
out=$folder/out results=$folder/results corpus=$folder/corpus
rm -rf "$out" "$results" "$folder/seeds"
mkdir -p "$results/inputs" "$corpus/entries" "$corpus/faults" "$folder/seeds"

# A runner's own settings are not ours to change.
export AFL_NO_UI=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1

# split NAME TEXT: as a shell would by spaces and quotes, but with nothing expanded.
split() { mapfile -d '' "$1" < <(xargs -r printf '%s\0' <<<"$2"); }
program=() options=() aims=()
split program "$INPUT_PROGRAM"
split options "${INPUT_OPTIONS:-}"

# keep FOLDER: copies the files named on stdin there, each under its hash.
keep() {
  local line
  xargs -0 -r sha256sum -z -- | while IFS= read -r -d '' line; do cp -- "${line:66}" "$1/${line:0:16}"; done
}

CC=bayzzer-cc CXX=bayzzer-c++ bash -eo pipefail -c "$INPUT_BUILD"

seconds=$INPUT_SECONDS
if [[ -n ${INPUT_SINCE:-} ]]; then
  git cat-file -e "$INPUT_SINCE^{commit}" 2>/dev/null || git fetch --quiet --depth 1 origin -- "$INPUT_SINCE" || true
  aims=("--since=$INPUT_SINCE")
  flagged=$(bayzzer analyze "${program[0]}" "${aims[@]}" --json | jq .flagged_blocks)
  # The corpus still runs, since code scanning closes the alerts that an upload lacks.
  ((flagged > 0)) || seconds=1
fi

# Earlier faults are seeds, so those that still happen are found again at once.
cp -r "$corpus/." "$folder/seeds"
[[ -z ${INPUT_SEEDS:-} ]] || cp -rL -- "$INPUT_SEEDS" "$folder/seeds/own"
[[ -n $(find "$folder/seeds" -type f -size +0c -print -quit) ]] || echo seed >"$folder/seeds/first"
bayzzer fuzz -i "$folder/seeds" -o "$out" -j "$(nproc)" -V "$seconds" "${aims[@]}" -- "${program[@]}"

status=0
bayzzer report "$out" --html "$results/report.html" --sarif "$folder/faults.sarif" --json "${options[@]}" \
  >"$results/report.json" || status=$?
[[ -s $results/report.json ]] || exit "$status"
jq --arg name "${INPUT_NAME:-harness}" '.runs[0].automationDetails.id = "bayzzer/\($name)/"' \
  "$folder/faults.sarif" >"$results/faults.sarif"
jq -r --arg root "$PWD/" --arg since "${INPUT_SINCE:-}" -f "$(dirname "$0")/summary.jq" "$results/report.json" \
  >>"$GITHUB_STEP_SUMMARY"

jq -j '(.faults, .hangs, .leaks, .memory)[].input + "\u0000"' "$results/report.json" | keep "$results/inputs"
rm -rf "$corpus"
mkdir -p "$corpus/entries"
cp -r "$results/inputs" "$corpus/faults"
find "$out"/*/queue -maxdepth 1 -type f -print0 | keep "$corpus/entries"
echo "reported=true" >>"$GITHUB_OUTPUT"
exit "$status"
