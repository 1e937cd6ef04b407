var re = /(\w+)@([a-z0-9.-]{2,12})\.(?:org|com)\b/gi, text = "Ann@ex.org, bob@b-2.com\nend";
print(re.exec(text), re.lastIndex, text.match(re), text.search(/^end$/m));
print(text.replace(re, "$2:$1"), text.replace(/[^\s,]+?(?=@)/, function (m) { return m.length; }));
print(text.split(/[,\n]\s*/), new RegExp("(a|b)*\\1\\x41\\u0042\\d{1,}(?!c).?").test("aaAB1"));
