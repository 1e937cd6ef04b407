var count = 0
var step = new Fn {|by|
  var before = count /* kept */
  count = count + by % 3
  return before < count && !false ? "up" : "same"
}
while (count < 4) step.call(2)
