function fib(n) { "use strict"; return n < 2 ? n : fib(n - 1) + fib(n - 2); }
function sum() { var t = 0, i = 0; while (i < arguments.length) t += arguments[i++]; return t; }
outer: for (var i = 0; i < 4; ++i) {
  switch (i) { case 1: continue outer; case 3: break outer; default: do i |= 0; while (false); }
}
try { null.x; } catch (e) { print(e, e.stackTrace); } finally { with ({ z: 1 }) print(typeof z); }
print(fib(5), sum.apply(null, [1, 2]), sum.bind(0, 1)(2), sum.call(0), eval("i + 1")); /* end */
print(new Function("a", "b", "return a && !b || void 0")(1, 0), fib.toString());
