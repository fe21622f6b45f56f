# The main recipe as the authors' program runs it, where that differs from their paper.
# Its ablations with a fixed threshold take rbte.fixed_threshold=90.
extends: paper-sketchy
rbte:
  threshold_noise: 10
  hysteresis_noise: 0.2
  min_component: 11
  keep_largest: true
test:
  otsu: true
  min_stroke: 11
