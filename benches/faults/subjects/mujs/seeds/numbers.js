var n = 1234.5678e-1;
print(n.toFixed(2), n.toExponential(3), n.toPrecision(5), (255.5).toString(16), 1e21, 1e-7, 0x1f);
print(parseInt("77", 8), parseFloat("-3.5e2x"), Number(" 12 "), 7 % 3, 1 << 4, -9 >>> 28, ~5 ^ 3);
print(Math.round(2.5), Math.max(1, n), Math.pow(2, 10), Math.floor(Math.random() * 6), "2" >= 1);
