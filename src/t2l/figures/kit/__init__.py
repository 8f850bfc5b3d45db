"""What every live figure is made from: the base class, the bundler and the drawing kit."""
