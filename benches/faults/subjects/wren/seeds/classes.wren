class Shape {
  new(side) { _side = side }
  area { _side * _side }
  static unit { new Shape(1) }
  +(other) { area + other.area }
}
class Box is Shape {
  new(side) { super(side) }
  area { 6 * super.area }
}
var sum = (new Box(2)) + Shape.unit
