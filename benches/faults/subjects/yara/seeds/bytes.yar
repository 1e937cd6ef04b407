private rule bytes {
  strings:
    $a = { 44 65 ?? 7? [1-4] ( 65 61 | 72 65 ) 64 }
    $b = { 34 37 [2] 20 }
  condition:
    any of them and uint16(0) == 0x6544
}
rule both { condition: bytes and not false }
