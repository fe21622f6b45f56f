# The paper's setting: the backbone has seen only ImageNet.
extends: edges-only
backbone: convnext_tiny.fb_in22k
teacher: own
freeze_batch_norm: true
head: cosine
keep_fraction: 0.75
epochs: 8
learning_rate: 0.00015
rate_is_for_parameters: 12
rbte:
  size: 192
  fade_background: true
  object_span: [0.66, 0.95]
