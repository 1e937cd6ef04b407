# shellcheck shell=bash
# What the action gives out. On a public repository, that is nothing of a fault that the change did
# not bring: anyone can read the logs, the summary and the artifact, and a fork can read the cache.

# Where GitHub does not say, it may be.
is_public() {
  [[ ${INPUT_DETAILS:-} != all && -n ${GITHUB_EVENT_PATH:-} ]] &&
    ! jq -e '.repository.private == true' "$GITHUB_EVENT_PATH" >/dev/null 2>&1
}

# write_report FOLDER ARGUMENT...: ours come last, so they win. Its inputs are named from that folder.
write_report() {
  local to=$1 status=0
  shift
  mkdir -p "$to/inputs"
  bayzzer "$@" --html "$to/report.html" --sarif "$to/raw.sarif" --save-inputs "$to/inputs" --json \
    >"$to/raw.json" || status=$?
  [[ -s $to/raw.json ]] || return "$status"
  # shellcheck disable=SC2016 # it is jq's variable
  local relative='walk(if type == "string" then split($to + "/") | join("") else . end)'
  jq --arg to "$to" "$relative" "$to/raw.json" >"$to/report.json"
  jq --arg to "$to" --arg name "${INPUT_NAME:-harness}" \
    "$relative"' | .runs[0].automationDetails.id = "bayzzer/\($name)/"' "$to/raw.sarif" >"$to/faults.sarif"
  rm "$to"/raw.*
  return "$status"
}

# Copies the inputs of the new faults that the base does not have, for `bayzzer replay`. In doubt, it has.
gather_brought() {
  local input harness to=${folder:?}/brought target=${program[0]:?} arguments=()
  [[ -d $folder/base && $target != /* ]] && build_base "$folder/base" "${since:?}" >&2 || return 0
  ((${#program[@]} == 1)) || arguments=(-- "${program[@]:1}")
  jq -j '(.faults, .hangs, .leaks, .memory)[] | select(.known != true) | "\(.harness)\u0000\(.input)\u0000"' "$folder/all/report.json" |
    while IFS= read -r -d '' harness && IFS= read -r -d '' input; do
      [[ ! -d ${program[0]} ]] || target=${program[0]}/$harness
      (cd "$folder/base" && bayzzer replay "$target" "$folder/all/$input" --fail-on hangs,leaks,memory "${arguments[@]}") \
        >/dev/null 2>&1 </dev/null && mkdir -p "$to/$harness" && cp "$folder/all/$input" "$to/$harness"
    done || true
}

# An alert is all that a maintainer gets of a fault that is withheld, so it holds the input.
with_inputs() {
  local file
  for file in "$1"/inputs/*; do
    (($(wc -c <"$file") > 16384)) || base64 -w0 "$file" | jq -R --arg name "inputs/${file##*/}" '{($name): .}'
  done | jq -s --slurpfile log "$1/faults.sarif" '(add // {}) as $inputs | $log[0] | .runs[0].results[] |=
    (.message.text += ($inputs[.properties.input] | if . then " Its input, in Base64: \(.)" else "" end))'
}

# publish NOTE: fills the artifact and the summary from the whole report.
publish() {
  local all=$folder/all count
  count=$(jq '[.faults, .hangs, .leaks, .memory, .set_aside] | map(length) | add' "$all/report.json")
  if is_public && ((count > 0)); then
    gather_brought
    [[ ! -d $folder/brought ]] || discreetly write_report "${results:?}" replay "${out:?}" "$folder/brought" || true
    [[ -s $results/report.json ]] || echo '{}' >"$results/report.json"
    jq -L "${here:?}" --slurpfile all "$all/report.json" 'include "summary"; beside_withheld($all[0])' \
      "$results/report.json" >"$folder/shown.json"
    mv "$folder/shown.json" "$results/report.json"
    # Anyone can see the alerts on a pull request's lines.
    if [[ ${GITHUB_EVENT_NAME:-} != pull_request* ]]; then
      with_inputs "$all" >"$folder/scanning.sarif"
    elif [[ -e $results/faults.sarif ]]; then
      cp "$results/faults.sarif" "$folder/scanning.sarif"
    fi
  else
    cp -r "$all/." "$results"
    cp "$all/faults.sarif" "$folder/scanning.sarif"
  fi
  # Code scanning would close the alerts of faults whose inputs could not run.
  jq -e '.unchecked == []' "$all/report.json" >/dev/null || rm -f "$folder/scanning.sarif"
  jq -r -L "$here" --arg root "$PWD/" --arg note "$1" 'include "summary"; summary($root; $note)' \
    "$results/report.json" >>"$GITHUB_STEP_SUMMARY"
}

# keep_corpus PROBLEMS: what was cached stays if this run cannot tell what is still needed.
keep_corpus() {
  local kept=$folder/kept withheld=() is_whole=$(($1 == 0))
  ! is_public || withheld=(--without "$folder/all/inputs")
  mkdir -p "$kept"/{entries,faults}
  [[ ! -d $results/inputs ]] || cp -r "$results/inputs/." "$kept/faults"
  discreetly bayzzer corpus "$out" -o "$kept/entries" "${withheld[@]}" || is_whole=0
  ((!is_whole)) || ! jq -e '.unchecked == []' "$folder/all/report.json" >/dev/null || rm -rf "${corpus:?}"
  mkdir -p "$corpus"
  cp -r "$kept/." "$corpus"
}
