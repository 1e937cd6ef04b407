-- arithmetic
local a, b = 0x7f, 2.5e1
print(a // 3, a % -5, b ^ 2, -a / 2, a & 12 | 1 ~ 6, a << 3, a >> 1, ~a, a <= b, b % 4, "10" + 1)
for x = 0.5, 2, 0.5 do print(math.floor(x), math.ceil(x), math.fmod(7, 2), math.max(x, 1)) end
print(math.random(1, 6), math.tointeger(3.0), math.abs(-4), math.ult(1, 2), math.log(8, 2))
--[[ a long
comment ]] print([==[long ]] text]==], 1e308 * 10, 9007199254740993)
