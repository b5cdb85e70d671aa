"""Runs one model on tinygrad's OpenCL back end, and prints its results and times as JSON. See tinygrad_bench.py."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]
from tinygrad import Context, Device, Tensor, TinyJit, nn  # type: ignore[import-not-found, unused-ignore]

CHECKED_STEPS = 8
TIMED_STEPS = 100


@dataclass
class Model:
    step: Callable[[], Any]
    # The tensors that a step changes.
    state: list[Any] = field(default_factory=list)


def convnet(batch: int) -> Model:
    """A step of training on 28x28 images, which gives the loss."""
    layers = [
        nn.Conv2d(1, 32, 5), Tensor.relu, nn.Conv2d(32, 32, 5), Tensor.relu, nn.BatchNorm(32), Tensor.max_pool2d,
        nn.Conv2d(32, 64, 3), Tensor.relu, nn.Conv2d(64, 64, 3), Tensor.relu, nn.BatchNorm(64), Tensor.max_pool2d,
        lambda x: x.flatten(1), nn.Linear(576, 10),
    ]  # fmt: skip
    optimizer = nn.optim.SGD(nn.state.get_parameters(layers), lr=0.005, momentum=0.9)
    random = np.random.default_rng(1)
    images = Tensor(random.standard_normal((batch, 1, 28, 28), dtype=np.float32)).realize()
    labels = Tensor(random.integers(0, 10, batch, dtype=np.int32)).realize()

    def step() -> Any:
        with Context(TRAINING=1):
            optimizer.zero_grad()
            loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
            return loss.realize(*optimizer.schedule_step())

    return Model(step, nn.state.get_parameters(layers) + optimizer.b)


def transformer(batch: int) -> Model:
    """Causal attention and a feed-forward layer, each with its norm and residual, which gives the activations."""
    tokens, width, heads = batch * 2, 512, 8
    norms = [nn.LayerNorm(width), nn.LayerNorm(width)]
    project, merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
    widen, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
    inputs = Tensor(np.random.default_rng(1).standard_normal((4, tokens, width), dtype=np.float32)).realize()

    def step() -> Any:
        parts = project(norms[0](inputs)).chunk(3, dim=-1)
        query, key, value = (part.reshape(4, tokens, heads, -1).transpose(1, 2) for part in parts)
        attended = query.scaled_dot_product_attention(key, value, is_causal=True)
        hidden = inputs + merge(attended.transpose(1, 2).reshape(inputs.shape))
        return (hidden + narrow(widen(norms[1](hidden)).gelu())).realize()

    return Model(step)


def checked_steps(model: Model, first: Any, leader: Any) -> dict[str, Any]:
    """Each step's result and the state after it. With a leader's record, each step starts from the leader's state."""
    record = {}
    for step in range(CHECKED_STEPS):
        record[f"result {step}"] = model.step().numpy() if step else first
        for index, tensor in enumerate(model.state):
            name = f"state {step} {index}"
            record[name] = tensor.numpy()
            if leader:
                tensor.assign(Tensor(leader[name])).realize()
    return record


def timed(model: Model) -> float:
    start = time.perf_counter()
    model.step()
    Device[Device.DEFAULT].synchronize()
    return time.perf_counter() - start


def main() -> None:
    name, batch, *records = sys.argv[1:]
    Tensor.manual_seed(1)
    model = {"convnet": convnet, "transformer": transformer}[name](int(batch))
    model.step = TinyJit(model.step)
    first = model.step().numpy()
    report: dict[str, Any] = {"first_result": time.time(), "device": Device[Device.DEFAULT].device_name}
    if records:
        own, leader = map(Path, records)
        np.savez(own, **checked_steps(model, first, np.load(leader) if leader != own else None))
    report["step"] = statistics.median(timed(model) for _ in range(TIMED_STEPS))
    report["means"] = [float(first.mean()), float(model.step().numpy().mean())]
    print(json.dumps(report))


if __name__ == "__main__":
    main()
