local text = "key = value; f(a(b)c) [x1] 2024-05-17"
print(text:match("(%w+)%s*=%s*(%w+)"), text:find("%b()"), text:match("()%f[%d]%d+"))
for y, m in text:gmatch("(%d+)-(%d%d)") do print(y, m) end
print(text:gsub("[a-f]", "%0%0", 3), text:gsub("(%a)(%d)", "%2%1"))
print(text:gsub("%w+", {key = "k"}), text:gsub("^(.-);", string.upper), ("aa"):match("(a)%1$"))
