local co = coroutine.create(function(a, b)
  local ok, c = pcall(coroutine.yield, a + b)
  coroutine.yield(c, coroutine.isyieldable())
  return "done"
end)
print(coroutine.resume(co, 1, 2)) print(coroutine.resume(co, 5))
print(coroutine.status(co), coroutine.close(co))
for n in coroutine.wrap(function() for i = 10, 1, -3 do coroutine.yield(i) end end) do print(n) end
