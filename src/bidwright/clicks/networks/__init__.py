"""The architectures that model interactions between fields. Importing this package loads JAX."""

from bidwright.clicks.networks.deepfm import DeepFM
from bidwright.clicks.networks.ffm import FFM
from bidwright.clicks.networks.fm import FM
from bidwright.clicks.networks.transformer_fm import TransformerFM

ARCHITECTURES: dict[str, type[FM | FFM | DeepFM | TransformerFM]] = {
    "fm": FM,
    "ffm": FFM,
    "deepfm": DeepFM,
    "transformer-fm": TransformerFM,
}

__all__ = ["ARCHITECTURES", "FFM", "FM", "DeepFM", "TransformerFM"]
