# Table V's baseline.
extends: ablation-0
