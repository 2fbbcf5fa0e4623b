"""The optimisation loop, which can be stopped at any time and resumed."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from khgcn_models.training.adversary import backward
from khgcn_models.training.dropout import use_byte_dropout
from khgcn_models.training.recipe import NetworkRecipe

# A checkpoint is saved at the first multiple of so many steps after so many seconds.
CHECKPOINT_STEPS, _CHECKPOINT_SECONDS = 16, 180


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    dev_scores: list[float] = field(default_factory=list)  # one per finished epoch
    best_epoch: int = 0
    averaged: bool = False  # whether the kept weights are a mean


def fit(
    network: nn.Module,
    recipe: NetworkRecipe,
    epochs: list[list[Any]],
    objective: Callable[[Any, int], Tensor],
    score_dev: Callable[[], float],
    checkpoint: Path,
) -> Progress:
    """Train, and leave the network with the weights that score best on dev data."""
    use_byte_dropout(network, recipe.optimizer.dropout)
    batches = [batch for epoch in epochs for batch in epoch]
    optimizer, schedule = _optimizer(network, recipe, len(batches))
    parts: dict[str, Any] = {"network": network, "optimizer": optimizer, "schedule": schedule}
    progress, kept = Progress(), {}
    if recipe.optimizer.average_with == 0:
        kept["earlier"] = copy.deepcopy(network.state_dict())
    if checkpoint.exists():
        device = next(network.parameters()).device
        saved = torch.load(checkpoint, weights_only=True, map_location=device)
        progress, kept = Progress(**saved["progress"]), saved["kept"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    started, mean_loss = time.monotonic() - progress.seconds, None
    next_save = progress.seconds + _CHECKPOINT_SECONDS
    encoder: Any = network.encoder
    embeddings = encoder.get_input_embeddings().weight
    bar = tqdm(
        batches[progress.step :],
        "training",
        len(batches),
        initial=progress.step,
        unit="step",
        mininterval=1,
        smoothing=0.02,
    )
    network.train()
    for batch in bar:
        # Seeded by the step, so that a resumed run draws the same dropout.
        torch.manual_seed(recipe.seed * len(batches) + progress.step)
        loss = backward(
            partial(objective, batch, progress.step), embeddings, recipe.optimizer.adversarial
        )
        torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.optimizer.clip, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        progress.step += 1
        if (skipped := recipe.optimizer.average_after) is not None:
            _add_to_mean(kept, network, progress.step - skipped * len(epochs[0]))
        mean_loss = loss if mean_loss is None else 0.98 * mean_loss + 0.02 * loss
        bar.set_postfix_str(f"loss {mean_loss:.2f}", refresh=False)

        if progress.step % len(epochs[0]) == 0:
            network.eval()
            progress.dev_scores.append(score_dev())
            network.train()
            epoch = len(progress.dev_scores)
            bar.write(f"epoch {epoch}: dev score {progress.dev_scores[-1]:.2f}", file=bar.fp)
            # Within noise, the later epoch wins: its learning rate has fallen further.
            if progress.dev_scores[-1] >= max(progress.dev_scores) - recipe.optimizer.tie:
                progress.best_epoch, kept["best"] = epoch, copy.deepcopy(network.state_dict())
            if recipe.optimizer.average_with == epoch:
                kept["earlier"] = copy.deepcopy(network.state_dict())
        progress.seconds = time.monotonic() - started
        if progress.step % CHECKPOINT_STEPS == 0 and progress.seconds >= next_save:
            states = {name: part.state_dict() for name, part in parts.items()}
            unfinished = checkpoint.with_suffix(".partial")
            torch.save({**states, "progress": vars(progress), "kept": kept}, unfinished)
            unfinished.replace(checkpoint)
            next_save = progress.seconds + _CHECKPOINT_SECONDS

    network.eval()
    if earlier := kept.get("earlier"):
        # Late epochs grow too sure of the training rows, and a mean with an earlier one is less so.
        kept["mean"] = {k: (v + earlier[k]) / 2 for k, v in kept["best"].items()}
    if mean := kept.get("mean"):
        network.load_state_dict(mean)
        progress.averaged = score_dev() >= max(progress.dev_scores) - recipe.optimizer.tie
    if not progress.averaged:
        network.load_state_dict(kept["best"])
    return progress


def _add_to_mean(kept: dict[str, Any], network: nn.Module, count: int) -> None:
    """Stochastic weight averaging (Izmailov et al., UAI 2018), which evens out the last steps."""
    if count == 1:
        kept["mean"] = copy.deepcopy(network.state_dict())
    elif count > 1:
        for name, weights in network.named_parameters():
            kept["mean"][name].lerp_(weights.detach(), 1 / count)


def _optimizer(
    network: nn.Module, recipe: NetworkRecipe, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    settings = recipe.optimizer
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            rate = settings.encoder_rate if name.startswith("encoder.") else settings.new_layer_rate
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((rate, decay), []).append(parameter)
    optimizer = torch.optim.AdamW(
        [{"params": p, "lr": rate, "weight_decay": decay} for (rate, decay), p in groups.items()],
        fused=True,
    )
    warmup = int(settings.warmup * steps)
    return optimizer, torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (warmup + 1), (steps - step) / (steps - warmup))
    )
