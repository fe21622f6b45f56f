# Table III, ID 4: rBTE.
extends: paper-sketchy
