# Table III, ID 1: HED, a fixed threshold, and no geometric augmentation.
extends: ablation-2
rbte:
  max_degrees: 0
  crop_area: [1, 1]
  crop_aspect: [1, 1]
  flip_probability: 0
