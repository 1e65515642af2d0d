"""The networks as torch's modules, with their losses."""

import itertools
from collections.abc import Sequence

import torch
from torch import nn

from sgrdb.networks.backends import TorchBackend
from sgrdb.networks.ensemble import Ensemble
from sgrdb.networks.expected import COMPONENTS, EXPECTED, NARROWEST
from sgrdb.networks.features import FEATURES
from sgrdb.networks.members import perceptrons
from sgrdb.networks.paper import mean_and_log_variance

_EMPHASIS = (1, 0.3, 1.5, 0.3, 0.2)  # of each of the ensemble's heads in its loss


class TrainablePaper(nn.Module):
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(6))
        self.register_buffer("scale", torch.ones(6))
        shapes = itertools.pairwise((6, 256, 256, 256, 2))
        self.layers = nn.ModuleDict({str(2 * k): nn.Linear(*shape) for k, shape in enumerate(shapes)})

    def forward(self, observed: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return mean_and_log_variance(self.state_dict(keep_vars=True), observed, TorchBackend())

    def loss(self, observed: torch.Tensor, ts: torch.Tensor) -> torch.Tensor:
        """Equation 1."""
        mean, log_variance = self(observed)
        return (log_variance + (ts - mean) ** 2 * torch.exp(-log_variance)).mean() / 2


class TrainablePerceptrons(nn.Module):
    def __init__(self, members: int, widths: Sequence[int]) -> None:
        super().__init__()
        shapes, self.members = list(itertools.pairwise(widths)), members
        self.weights = nn.ParameterList(torch.randn(members, a, b) * a**-0.5 for a, b in shapes)
        self.biases = nn.ParameterList(torch.zeros(members, 1, b) for _, b in shapes)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return perceptrons(dict(self.named_parameters()), inputs, TorchBackend())


class TrainableEnsemble(TrainablePerceptrons):
    def __init__(self, members: int) -> None:
        super().__init__(members, (FEATURES, *[160] * 5, sum(Ensemble.heads)))

    def loss(self, inputs: torch.Tensor, labels: torch.Tensor, lacking: torch.Tensor) -> torch.Tensor:
        """Each member learns from its own share of the batch. A label of -1, or a value of NaN, teaches nothing."""
        rows = len(inputs) // self.members * self.members
        inputs, labels, lacking = (each[:rows].unflatten(0, (self.members, -1)) for each in (inputs, labels, lacking))
        # Sums over a few outputs are quickest with the stars last.
        *heads, mixtures = self(inputs).mT.contiguous().split(Ensemble.heads, dim=1)
        terms = [
            nn.functional.cross_entropy(logits, labels[..., k], ignore_index=-1, reduction="sum")
            for k, logits in enumerate(heads)
        ]
        logits, centres, log_widths = mixtures.unflatten(1, (len(EXPECTED), 3, COMPONENTS)).unbind(2)
        lacking, log_widths = lacking.mT.contiguous(), log_widths.clamp(NARROWEST, 2)
        away = ((lacking.nan_to_num()[:, :, None] - centres) * torch.exp(-log_widths)).clamp(-30, 30)
        density = (logits.softmax(2) * torch.exp(-log_widths) * away.sigmoid() * (-away).sigmoid()).sum(2)
        terms.append(-(torch.log(density + 1e-12) * lacking.isfinite()).sum())
        return torch.stack([weight * term for weight, term in zip(_EMPHASIS, terms, strict=True)]).sum() / rows
