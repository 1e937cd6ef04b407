import "math"
global rule loops {
  strings:
    $a1 = "er"
    $a2 = "the"
  condition:
    for all i in (1..#a1) : (@a1[i] % 7 < (1 << 3)) and
    for any of ($a*) : ($ in (2..60)) and math.entropy(0, 16) > 1.5
}
