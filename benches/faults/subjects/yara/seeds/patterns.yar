rule patterns {
  strings:
    $n = /order [0-9]{2,6}\s(of|for)+ \d*?/i
    $w = /\b[^ ]\w+s\x2c.?$/s
  condition:
    $n in (0..40) or (!w[1] > 3 and "text" matches /t.x+/)
}
