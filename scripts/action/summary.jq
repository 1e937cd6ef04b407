# The job's summary, from the JSON of `bayzzer report`. Its tables are HTML on one line, in which
# Markdown means nothing, so what comes from the program stays text.
def plain($root): tostring | split($root) | join("") | gsub("[\\r\\n]"; " ") | @html;
def table($root; $titles; $rows):
  "<table><tr>" + ($titles | map("<th>\(.)</th>") | add) + "</tr>"
  + ($rows[:100] | map("<tr>" + (map("<td>\(plain($root))</td>") | add) + "</tr>") | add) + "</table>\n"
  + if ($rows | length) > 100 then "\nThe report has \(($rows | length) - 100) more.\n" else "" end;
def place: if .file then "\(.file):\(.line // "?")" else "unknown" end;
def faults: [(.faults, .hangs, .leaks, .memory)[]?];

# From the JSON of `bayzzer analyze`: what to say if no line is flagged.
def change:
  if .has_unknown_change then "No line is flagged, but the change may bear on any, so all were fuzzed."
  else "The change touches nothing in the program." end;

# Of a report on the faults that may be shown. It gains what the whole report may tell.
def beside_withheld($all):
  [faults[].frames[] | place] as $shown
  | . + {
    withheld: (([$all | faults[], .unrepeated[]] | length) - (faults | length)),
    in_doubt: ($all.unchecked != []),
    verdicts: ($all.verdicts | map(
      if .kind and (place | IN($shown[]) | not) then .verdict = "exercised" | .description = "exercised" else . end
      | {file, line, verdict, description}))
  };

def summary($root; $note):
  "## Bayzzer\n",
  if faults != [] then
    table($root; ["Fault", "Line", "Function", "Known", "Input"];
      faults | map([.kind, place, .function // "", if .known then "yes" else "no" end, .input]))
  elif .in_doubt or .withheld > 0 then empty
  else "No faults.\n" end,
  if .withheld > 0 then
    "\(.withheld) fault(s) may be older than this change. As the repository is public, only the code scanning alerts of a push show them.\n"
  else empty end,
  if .in_doubt then
    table($root; ["Could not check"];
      (.unchecked // []) + (.unrepeated // [] | map("\(.) crashed under the fuzzer, and not alone"))
      | if . == [] then ["Some inputs did not run."] else . end | map([.]))
  else empty end,
  if .verdicts != [] then table($root; ["Changed line", "Verdict"]; .verdicts | map([place, .description]))
  elif $note != "" then $note + "\n"
  else empty end;
