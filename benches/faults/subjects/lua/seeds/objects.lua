local P = {}
P.__index = P
P.__add = function(a, b) return P.new(a.x + b.x) end
P.__lt = function(a, b) return a.x < b.x end
P.__call = function(self, y) return self.x * y end
P.__tostring = function(self) return "P" .. self.x end
P.__close = function() end
function P.new(x) return setmetatable({x = x}, P) end
function P:double() return self + self end
do local p <close> = P.new(2); print(p:double(), p(3), p < p, rawlen(p), rawget(p, "x")) end
local weak = setmetatable({{}, a = {}}, {__mode = "kv", __gc = function() end})
collectgarbage("generational") collectgarbage("step") collectgarbage("incremental") collectgarbage()
