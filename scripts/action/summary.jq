# A job summary from the JSON of `bayzzer report`. Its tables are HTML on one line, in which
# Markdown means nothing, so what comes from the program stays text.
def cell: "<td>" + (tostring | split($root) | join("") | gsub("[\\r\\n]"; " ") | @html) + "</td>";
def table($titles; $rows):
  "<table><tr>" + ($titles | map("<th>\(.)</th>") | add) + "</tr>"
  + ($rows[:100] | map("<tr>" + (map(cell) | add) + "</tr>") | add) + "</table>\n"
  + if ($rows | length) > 100 then "\nThe report has \(($rows | length) - 100) more.\n" else "" end;
def place: if .file then "\(.file):\(.line // "?")" else "unknown" end;

(.faults + .hangs + .leaks + .memory) as $faults
| "## Bayzzer\n",
  if $faults != [] then
    table(["Fault", "Line", "Function", "Known"];
      $faults | map([.kind, place, .function // "", if .known then "yes" else "no" end]))
  elif .unrepeated == [] and .unexamined == 0 then "No faults.\n"
  else "Nothing is confirmed, but some inputs are in doubt.\n" end,
  if .verdicts != [] then table(["Changed line", "Verdict"]; .verdicts | map([place, .description]))
  elif $since != "" then "The change touches nothing in the program.\n"
  else empty end
