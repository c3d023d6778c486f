"""A small ray tracer with known answers, for the demo, the example bags and the tests."""
