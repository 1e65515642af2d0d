"""Stripping times from a trained model, on a CUDA GPU when there is one."""

import pyarrow as pa
from safetensors.torch import load_file

from sgrdb.dynamics.draws import Observations
from sgrdb.networks.card import WEIGHTS, Model
from sgrdb.networks.paper import PaperNetwork
from sgrdb.networks.runtime import device
from sgrdb.settings import Draws
from sgrdb.tables.arrays import float_table


def load(model: Model) -> PaperNetwork:
    network = PaperNetwork()
    network.load_state_dict(load_file(model.folder / WEIGHTS))
    return network.to(device())


def infer(model: Model, stars: Observations, draws: Draws) -> pa.Table:
    return float_table(load(model).infer(stars, draws))
