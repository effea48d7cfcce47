"""From images, phrases and boxes to the model's inputs, and from its outputs to answers."""

from .images import LoadedImage, load_image
from .offsets import neighbor_offsets
from .processing_semvlbert import SemanticVLBertProcessor

__all__ = ["LoadedImage", "SemanticVLBertProcessor", "load_image", "neighbor_offsets"]
