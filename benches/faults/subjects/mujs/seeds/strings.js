var s = " Héllo, w\u00f6rld\x21 € ";
print(s.trim().toUpperCase(), s.toLowerCase(), s.charAt(2), s.charCodeAt(3), s[1], s.length);
print(s.slice(1, -2), s.substring(4, 2), s.indexOf("l", 2), s.lastIndexOf("o"), s.split(",", 2));
print(s.concat("a", 1).replace("llo", "[$&$`]"), String.fromCharCode(72, 8364), s.localeCompare("b"));
print(decodeURIComponent(encodeURIComponent(s)), encodeURI("a b/c"));
