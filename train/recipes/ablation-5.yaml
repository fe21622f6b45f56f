# Table III, ID 5: rBTE, from the backbone that `edgecache reproduce rbte-5` trains on Im4Sketch.
extends: paper-sketchy
start_from: runs/rbte-5/paper-im4sketch/seed0
keep_head: false
