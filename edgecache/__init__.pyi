from .detectors.modules import create_detector as create_detector
from .detectors.modules import detect as detect
from .errors import EdgecacheError as EdgecacheError
from .inference.classifier import Classifier as Classifier
from .inference.loading import load_classifier as load_classifier
from .inference.search import PhotoIndex as PhotoIndex
from .pipelines.adapt.adapt import adapt as adapt
from .pipelines.adapt.distill import distill as distill
from .pipelines.download import download_quickdraw as download_quickdraw
from .pipelines.draw.app import create_app as create_app
from .pipelines.evaluate.evaluate import evaluate as evaluate
from .pipelines.export.export import export as export
from .pipelines.extract.extract import extract as extract
from .pipelines.fit.create import create_classifier as create_classifier
from .pipelines.fit.fit import fit as fit
from .pipelines.fit.pretrain import pretrain as pretrain
from .pipelines.merge.merge import merge as merge
from .pipelines.search import search as search
from .rbte.transform import RBTE as RBTE
from .sketches.views import prepare_sketch as prepare_sketch
from .store.merged import open as open
from .store.reader import Cache as Cache
from .train.data.datasets import RBTEDataset as RBTEDataset
from .train.data.datasets import SketchDataset as SketchDataset
from .train.recipes.files import list_recipes as list_recipes
from .train.recipes.recipe import Recipe as Recipe

__version__: str
