local packed = string.pack("<i4 >I2 z s1 d !4 b Xi4 c3", -2, 513, "zero", "len", 1.5, 7, "abc")
print(string.unpack("<i4 >I2 z s1 d !4 b Xi4 c3", packed))
print(string.packsize("i8 h f"), #string.dump(function(x) return x + 1 end))
local u = "h\u{e9}llo \xe2\x82\xac\65\z  !" .. utf8.char(228, 8364, 128512)
print(utf8.len(u), utf8.offset(u, 3), utf8.offset(u, -1), utf8.codepoint(u, 1, 4))
for p, c in utf8.codes(u) do print(p, c) end
