"""Adversarial training by the fast gradient method (Miyato, Dai and Goodfellow, ICLR 2017)."""

from collections.abc import Callable

from torch import Tensor


def backward(loss_of_batch: Callable[[], Tensor], embeddings: Tensor, distance: float) -> float:
    """Add a batch's gradients, and return its loss. The `embeddings` stay frozen.

    With a `distance`, the batch counts again with the embeddings moved so far in the direction
    that hurts most. On a few thousand rows, that stops a network from leaning on single words.
    """
    embeddings.requires_grad_(distance > 0)
    loss = loss_of_batch()
    loss.backward()
    slope, embeddings.grad = embeddings.grad, None
    embeddings.requires_grad_(False)
    if slope is not None:
        original = embeddings.clone()
        embeddings.add_(slope * (distance / slope.norm().clamp(min=1e-12)))
        loss_of_batch().backward()
        embeddings.copy_(original)
    return loss.item()
