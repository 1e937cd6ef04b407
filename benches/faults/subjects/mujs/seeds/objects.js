function Point(x) { this.x = x; }
Point.prototype = { get twice() { return this.x * 2; }, set twice(v) { this.x = v / 2; } };
var p = new Point(3), o = Object.create(p, { k: { value: 1, enumerable: true } });
p.twice = 10; o.b = o["c d"] = 2; delete o.b;
Object.defineProperty(o, "g", { get: function () { return 1; }, configurable: true });
for (var key in o) print(key, o.hasOwnProperty(key), key in p);
print(Object.keys(Object.freeze(o)), Object.getOwnPropertyNames("ab".split("")), p instanceof Point);
