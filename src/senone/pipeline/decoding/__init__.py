"""From frame scores to labels: the decoder, its tuning, and forced alignment."""

from senone.pipeline.decoding.decoder import Decoder, Tuned
from senone.pipeline.decoding.tuning import tune, usual_weights

__all__ = ["Decoder", "Tuned", "tune", "usual_weights"]
