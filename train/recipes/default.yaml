# An image-text backbone, pretrained on doodles and then fine-tuned on the cache.
# docs/training.md explains each setting.
extends: names-only
teacher: own
teacher_weight: 1
photo_weight: 0.25
edge_weight: 0.15
logit_scale: 20
freeze_head: true
freeze_batch_norm: true
lora_rank: 16
photos_per_class: 256
keep_fraction: 0.75
weight_averaging: 0.5
epochs: 1
batch_size: 16
balance_classes: true
optimizer: adamw
learning_rate: 0.0003
schedule: one-cycle
label_smoothing: 0.1
spare_detectors: [se]
rbte:
  max_degrees: 8
  fade_background: true
  object_span: [0.55, 0.95]
  blur: [0.5, 1.8]
  estimators: [otsu, isodata, li]
  connectivity: 8
  min_component: 14
  join: 1.4
  pen_width: [1.5, 4]
