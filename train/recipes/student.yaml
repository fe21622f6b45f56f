# The small network that `edgecache distill` trains.
extends: edges-only
backbone: mobilenetv3_large_100.ra_in1k
head: linear
epochs: 6
batch_size: 64
balance_classes: false
optimizer: adamw
learning_rate: 0.001
weight_decay: 0.05
schedule: one-cycle
label_smoothing: 0.1
freeze_batch_norm: false
edge_ratio: 1
pen:
  on_paper: true
  softness: 0
rbte:
  size: 128
  fade_background: true
  object_span: [0.75, 0.95]
  blur: [0.3, 1.0]
  min_component: 9
  pen_width: [1.7, 2.9]
test:
  scales: [0.88, 0.84]
  mirror: true
  min_stroke: 0
  pen_width: 2.2
