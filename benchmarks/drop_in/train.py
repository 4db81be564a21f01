"""Fifty steps of training a bfloat16 perceptron in PyTorch, on batches of 64."""

import copy

import torch
from passes import serve
from torch import nn

WIDTH = 4096
torch.manual_seed(0)
with torch.device("cuda"):
    model = nn.Sequential(*(part for _ in range(6) for part in (nn.Linear(WIDTH, WIDTH), nn.GELU()))).bfloat16()
    inputs, targets = torch.randn(2, 64, WIDTH).bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


def gradients(network: nn.Module) -> list[torch.Tensor]:
    network.zero_grad()
    dtype = next(network.parameters()).dtype
    nn.functional.mse_loss(network(inputs.to(dtype)), targets.to(dtype)).backward()
    return [parameter.grad.flatten() for parameter in network.parameters() if parameter.grad is not None]


def train() -> nn.Module:
    for _ in range(50):
        gradients(model)
        optimizer.step()
    return model


def error_of(trained: nn.Module) -> float:
    found, wanted = (torch.cat(gradients(network)) for network in (trained, copy.deepcopy(trained).float()))
    return float((found - wanted).norm() / wanted.norm())


serve(train, torch.cuda.synchronize, error_of)
