rule letter : post shop {
  meta:
    topic = "orders"
    level = 2
  strings:
    $greeting = "dear" nocase fullword
    $fruit = "apple" wide ascii
  condition:
    $greeting at 0 and #fruit > 1 and filesize < 2KB
}
