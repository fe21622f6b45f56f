# Table V: the main recipe, on Im4Sketch.
extends: paper-sketchy
