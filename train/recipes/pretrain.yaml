# For `edgecache pretrain`. A larger batch would not fit in the memory of most laptops.
extends: zero-shot
lora_rank: 16
freeze_head: true
epochs: 1
batch_size: 16
optimizer: adamw
learning_rate: 0.0003
max_gradient_norm: 1
schedule: one-cycle
label_smoothing: 0.05
