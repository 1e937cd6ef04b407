var worker = new Fiber {
  var given = Fiber.yield(1)
  Fiber.yield(given is Num)
}
worker.call
worker.call(2)
var done = worker.isDone || "text".contains("x")
