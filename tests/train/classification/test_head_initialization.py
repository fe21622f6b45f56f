import numpy as np
import torch

from edgecache.models.heads import CosineHead
from edgecache.train.classification.head_initialization import add_edge_means


def test_edge_means_move_only_the_rows_of_classes_that_have_edges():
    head = CosineHead(5, 3, scale=1)
    head.output.weight.data, head.centre[:] = torch.eye(3, 5), 7
    edge_means = 7 + torch.tensor([[0, 0, 0, 9, 0], [0, 0, 0, 0, -0.1]])
    add_edge_means(head, edge_means, np.array([2, 0, 2]), weight=0.75)
    expected = torch.tensor([[0.8, 0, 0, 0.6, 0], [0, 1, 0, 0, 0], [0, 0, 0.8, 0, -0.6]])
    torch.testing.assert_close(head.output.weight.data, expected)
