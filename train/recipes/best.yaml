# The large variant of the default's backbone, which has no bundled LoRA weights. All its weights are
# trained, and a second view is added. Lengths are the default's, scaled to 256 px.
extends: default
backbone: hf-hub:timm/ViT-L-16-SigLIP2-256
lora_weights: none
lora_rank: none
merge_tokens: false
weight_averaging: 0.75
drop_patches: 0.55
epochs: 4
learning_rate: 0.00001
rbte:
  size: 256
  blur: [0.6, 2.0]
  min_component: 16
  join: 1.6
  pen_width: [1.7, 4.5]
test:
  scales: [0.6]
  pen_width: 2.7
