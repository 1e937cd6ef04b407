- "tab\t \"é\" \x41 \u20ac \U0001F600 \
  joined"
- 'it''s
  folded'
- |+2
    kept
  lines

- >-
  folded

  text
- plain € 😀
  over lines # note
