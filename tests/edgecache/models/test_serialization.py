"""Loading model files."""

import json

import pytest
import safetensors.torch
from hypothesis import given
from hypothesis import strategies as st

import edgecache
from edgecache.errors import EdgecacheError
from edgecache.models.config import Calibration, ModelConfig
from edgecache.models.network import create_network
from tests.support import json_values

TRIANGLE = [[[10, 200, 100, 10], [180, 180, 20, 180]], [[100, 100], [100, 150]]]


@pytest.fixture(scope="module")
def load_with(tmp_path_factory):
    """A function that loads a valid model file after it replaces the given metadata fields."""
    file = tmp_path_factory.mktemp("metadata") / "model.safetensors"
    config = ModelConfig("test_resnet", ["a"], 32, calibration=Calibration())
    tensors = create_network(config).state_dict()

    def save_and_load(**changes):
        fields = json.loads(config.to_json()) | changes
        safetensors.torch.save_file(tensors, file, {"edgecache": json.dumps(fields)})
        return edgecache.load_classifier(file)

    return save_and_load


def assert_predicts_only_class(classifier):
    assert [prediction.label for prediction in classifier.predict(TRIANGLE)] == classifier.classes


def test_unchanged_metadata_loads(load_with):
    assert_predicts_only_class(load_with())


@given(
    st.sampled_from(["size", "head", "pen", "views", "classes", "aliases", "latent_width"]),
    json_values,
)
def test_any_metadata_loads_or_raises_edgecache_error(load_with, key, value):
    try:
        classifier = load_with(**{key: value})
    except EdgecacheError as error:
        assert "damaged" in str(error)
    else:
        assert_predicts_only_class(classifier)
