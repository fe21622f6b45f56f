# For `edgecache create`: the default's pretrained backbone, with a head from the class names.
extends: zero-shot
lora_weights: bundled
merge_tokens: true
test:
  picture: cleaned
