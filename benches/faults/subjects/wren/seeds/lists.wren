var items = [3, "four", null, [5.5]]
items.add(true)
items.insert(7, 1)
items.removeAt(-1)
items[0] = items[1..2]
for (i in 0...3) {
  if (i == 2) break
  items.add(i.toString + "\n"[0])
}
