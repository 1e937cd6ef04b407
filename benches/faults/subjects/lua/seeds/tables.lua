local t = {5, 3, 9, 1, 7, name = "list", [2.5] = true}
table.insert(t, 4) table.insert(t, 2, 8) table.remove(t, 1)
table.sort(t, function(a, b) return a > b end)
print(table.concat(t, ",", 1, 4), table.unpack(t, 2, 5))
local u = table.move(t, 1, 3, 2, {})
for i = 1, 20 do u[i] = i * i; u["k" .. i] = i end
for k in pairs(u) do u[k] = nil end
for i, v in ipairs(table.pack(1, 2, 3)) do print(i, v, next(t), select(-1, i, v)) end
