"""Graph algorithms on arrays. They know nothing of layers, reports or the papers."""
