local function counter(step, ...)
  local n, rest <const> = 0, {...}
  return function() n = n + step; return n, select("#", table.unpack(rest)) end
end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local c, i = counter(2, "a", "b"), 0
repeat i = i + 1; if i % 2 == 0 then goto skip end print(c()) ::skip:: until i >= 4
while true do i = i - 1; if not (i > 0 and i ~= 9) then break end end
print(fib(6), load("return 1 + ...")(2), pcall(error, "oops", 1))
print(xpcall(function() local t; return t.x end, tostring))
