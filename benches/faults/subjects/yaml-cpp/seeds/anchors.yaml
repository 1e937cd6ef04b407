%YAML 1.2
%TAG !e! tag:example.org,2024:
---
base: &base !e!item {x: 1}
copy: *base
? [complex, key]
: !!str 12
local: !thing a
full: !<tag:example.org,2024:x> b
...
