"""The weights of BeatNet's first model (Heydari et al. 2021): a convolution and two forward LSTM layers."""

import io
import tarfile

from earmark.core.arrays import Array
from earmark.models.checkpoints import read_torch
from earmark.models.weights import Weights


def _from_archive(data: bytes) -> dict[str, Array]:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        file = archive.extractfile("BeatNet-1.1.3/src/BeatNet/models/model_1_weights.pt")
        assert file is not None
        return read_torch(file.read())


WEIGHTS = Weights(
    name="beatnet",
    used_by="--tracker beatnet",
    licence="CC BY 4.0",
    source="BeatNet/BeatNet-1.1.3.tar.gz",
    sha256="bb76dd00561562602b63fa301ffedef55fb87a484ce80a230d8914cd3c39bd43",
    convert=_from_archive,
)
