var v = JSON.parse('{"a": [1, -2.5e3, true, null], "s": "x\\n\\u00e9", "o": {}}', function (k, x) { return x; });
print(JSON.stringify(v, null, 2), JSON.stringify(v, ["a"], "\t"), JSON.stringify("\x01é"));
