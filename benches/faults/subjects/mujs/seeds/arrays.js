var a = [5, 3, , 9, 1];
a.push(7, 2); a.unshift(0); a.splice(1, 2, "x", "y", "z"); a.shift(); a.pop(); a[12] = 4;
print(a.slice(1, -1).concat([8]).reverse().join("-"), a.indexOf(9, 1), a.lastIndexOf(1));
a.length = 6;
print([3, 1, 2].sort(function (x, y) { return x - y; }), new Array(3), Array.isArray(a));
print(a.map(String).filter(Boolean).reduce(function (t, x) { return t + x; }, ""), a.some(isNaN));
