"""Randomised binary thin edges (Efthymiadis, Tolias and Chum, ICPR 2022, section IV-B)."""
