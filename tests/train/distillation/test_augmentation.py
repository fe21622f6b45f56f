import numpy as np

from edgecache.train.distillation.augmentation import distort_points


def test_distortion_erases_parts_of_a_circle_and_adds_details_inside_it():
    angles = np.linspace(0, 2 * np.pi, 400)
    circle = np.stack([np.cos(angles), np.sin(angles)])
    samples = [distort_points(circle, np.random.default_rng(seed)) for seed in range(40)]
    radii = [np.hypot(*points) for points in samples]
    assert {int(np.sign(len(values) - len(angles))) for values in radii} == {-1, 0, 1}
    # The circle is scaled to a radius of 0.5, and only details come near its center.
    assert all(values.min() > 0.3 for values in radii if len(values) == len(angles))
    assert min(map(np.min, radii)) < 0.1
    assert max(map(np.max, radii)) < 0.8
