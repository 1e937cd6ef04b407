local s = "Hello, wide world 42"
print(s:sub(2, -3), s:upper(), s:lower(), s:reverse(), s:rep(3, "-"), #s)
print(s:byte(1, 4), string.char(72, 105), s:find("wide", 3, true))
print(("%5d %-8s %.2f %x %q %c %g"):format(7, "ab", 1.5, 255, "a\n", 65, 1e9))
print(tonumber("0x1p4"), tonumber("17", 8), tostring(12.5) .. 3, "a" < "b")
