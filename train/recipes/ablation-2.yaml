# Table III, ID 2: HED, and one threshold for all, the mean of Otsu's over the training photos.
extends: ablation-3
rbte:
  fixed_threshold: mean-otsu
