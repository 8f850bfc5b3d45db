"""The LM head and its loss in one step, so that the logits `[BS,V]` never exist all at once."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from t2l.errors import Refusal

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]  # of hidden, weight and bias


def linear_cross_entropy(
    hidden: Tensor,
    weight: Tensor,
    targets: Tensor,
    *,
    bias: Tensor | None = None,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    chunk_size: int = 320,
) -> Tensor:
    """The cross-entropy of `hidden @ weight.T + bias`, with `chunk_size` rows of logits at a time.

    `hidden` is `[...,H]`, `weight` is `[V,H]`, `bias` is `[V]` and `targets` is `[...]`.
    As in PyTorch, the mean over no targets at all is NaN, and its gradients are zero.
    For 16-bit inputs, and under autocast, the matmuls run in 16 bits, while the softmax, the
    sums over chunks and the result are fp32. There are no second derivatives.

    >>> hidden, weight = torch.zeros(2, 3, 4), torch.ones(10, 4)
    >>> loss = t2l.linear_cross_entropy(hidden, weight, torch.zeros(2, 3, dtype=torch.int64))
    >>> round(loss.exp().item())  # ten tokens, all equally likely
    10
    """
    device = hidden.device.type
    autocast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    autocast = autocast and hidden.dtype != torch.float64
    dtype = torch.get_autocast_dtype(device) if autocast else hidden.dtype
    _check_head(hidden, weight, bias, autocast)
    _check_targets(hidden, targets, len(weight), ignore_index)
    if reduction not in ("mean", "sum", "none"):
        raise Refusal(f"reduction={reduction!r} is unknown. Use 'mean', 'sum' or 'none'.")
    if not isinstance(chunk_size, int) or chunk_size < 1:
        raise Refusal(f"chunk_size={chunk_size!r} must be a whole number of rows, 1 or more.")

    rows, ids = hidden.reshape(-1, hidden.shape[-1]), targets.reshape(-1).long()
    # Gradients can be taken early only if backward() will multiply them all by one number.
    # In fp16 they must wait for that number too: without the loss scale they would underflow.
    early = torch.is_grad_enabled() and reduction != "none" and dtype != torch.float16
    loss = _ChunkedLoss.apply(
        rows, weight, bias, ids, ids != ignore_index, reduction, chunk_size, dtype, early
    )
    return loss.view(targets.shape) if reduction == "none" else loss


def _sweep(
    hidden: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    targets: Tensor,
    share: Tensor,
    wanted: Sequence[bool],
    chunk_size: int,
) -> tuple[Tensor, Gradients]:
    """Each row's loss `[BS]`, and the wanted gradients of `(share * losses).sum()`."""
    (BS, H), V = hidden.shape, len(weight)
    losses = share.new_empty(BS)  # share is fp32 or wider, and so is all that is made from it
    d_hidden = share.new_empty(BS, H) if wanted[0] else None
    d_weight = share.new_zeros(V, H) if wanted[1] else None
    d_bias = share.new_zeros(V) if wanted[2] else None
    scratch = share.new_empty(V * min(chunk_size, BS))  # every chunk's logits go here in turn

    for start in range(0, BS, chunk_size):
        chunk = slice(start, start + chunk_size)
        x, ids = hidden[chunk].to(weight.dtype), targets[None, chunk]  # [C,H], [1,C]
        # One column per token: a CPU's BLAS is faster with [V,C] than with [C,V].
        z = scratch[: V * len(x)].view(V, -1)
        _matmul(weight, x.T, out=z)
        if bias is not None:
            z += bias[:, None]
        z -= z.amax(dim=0)
        picked = z.gather(0, ids)[0]
        total = z.exp_().sum(dim=0)
        losses[chunk] = total.log() - picked
        if not any(wanted):
            continue
        z *= share[chunk] / total
        z.scatter_add_(0, ids, -share[None, chunk])  # share * (softmax - onehot)
        d_z = z.to(weight.dtype)
        if d_hidden is not None:
            d_hidden[chunk] = (weight.T @ d_z).T
        if d_weight is not None:
            _matmul(d_z, x, out=d_weight, add=True)
        if d_bias is not None:
            d_bias += z.sum(dim=1)
    return losses, (d_hidden, d_weight, d_bias)


def _matmul(a: Tensor, b: Tensor, out: Tensor, add: bool = False) -> None:
    """`out = a @ b` or `out += a @ b`, with no temporary the size of `out`."""
    if out.dtype == a.dtype:
        torch.addmm(out, a, b, beta=int(add), out=out)
        return
    for part, rows in zip(out.split(8192), a.split(8192), strict=True):  # 16 bits into fp32
        (part.add_ if add else part.copy_)(rows @ b)


class _ChunkedLoss(torch.autograd.Function):
    """Takes the gradients in the forward pass where it may, and otherwise sweeps a second time."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        targets: Tensor,
        kept: Tensor,
        reduction: str,
        chunk_size: int,
        dtype: torch.dtype,
        early: bool,
    ) -> Tensor:
        targets = targets.where(kept, 0)
        share = kept.to(torch.promote_types(dtype, torch.float32))  # each row's part in the loss
        if reduction == "mean":
            share /= kept.sum().clamp(min=1)
        wanted = [early and needed for needed in ctx.needs_input_grad[:3]]
        with _no_autocast(hidden):
            losses, gradients = _sweep(
                hidden, weight.to(dtype), bias, targets, share, wanted, chunk_size
            )
        ctx.save_for_backward(hidden, weight, bias, targets, share)
        ctx.gradients, ctx.chunk_size, ctx.dtype = gradients if early else None, chunk_size, dtype
        losses = losses.where(kept, 0)
        if reduction == "none":
            return losses
        return losses.sum() / kept.sum() if reduction == "mean" else losses.sum()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        hidden, weight, bias, targets, share = ctx.saved_tensors
        # Letting go of the gradients allows autograd to keep them as .grad without a copy.
        gradients, ctx.gradients = ctx.gradients, None
        if gradients is not None:
            gradients = [g if g is None else g.mul_(d_loss) for g in gradients]
        else:
            weight, wanted = weight.to(ctx.dtype), ctx.needs_input_grad[:3]
            with _no_autocast(hidden):
                _, gradients = _sweep(
                    hidden, weight, bias, targets, share * d_loss, wanted, ctx.chunk_size
                )
        return *gradients, *[None] * 6  # autograd casts each to its input's dtype


def _no_autocast(tensor: Tensor) -> torch.autocast:
    """The sweep chooses every dtype itself."""
    return torch.autocast("cpu" if tensor.is_meta else tensor.device.type, enabled=False)


def _check_head(hidden: Tensor, weight: Tensor, bias: Tensor | None, autocast: bool) -> None:
    if weight.dim() != 2 or hidden.shape[-1:] != weight.shape[1:] or 0 in weight.shape:
        transposed = weight.dim() == 2 and hidden.shape[-1:] == weight.shape[:1]
        raise Refusal(
            f"hidden {list(hidden.shape)} and weight {list(weight.shape)} must be [...,H] and "
            f"[V,H], with the same H and V of 1 or more.{' Pass weight.T.' if transposed else ''}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise Refusal(f"bias is {list(bias.shape)}, but must be [V] = [{len(weight)}].")
    for name, tensor in {"hidden": hidden, "weight": weight, "bias": bias}.items():
        if tensor is None:
            continue
        if not tensor.is_floating_point():
            raise Refusal(f"{name} is {tensor.dtype}, but must be floating point.")
        if tensor.device != hidden.device:
            raise Refusal(f"{name} is on {tensor.device} and hidden on {hidden.device}. Move one.")
        if tensor.dtype != hidden.dtype and not autocast:
            raise Refusal(
                f"{name} is {tensor.dtype} and hidden is {hidden.dtype}. Cast one, or use autocast."
            )


def _check_targets(hidden: Tensor, targets: Tensor, V: int, ignore_index: int) -> None:
    """Refuse targets that are not one ID in `0..V-1`, or `ignore_index`, per row of `hidden`."""
    if targets.shape != hidden.shape[:-1]:
        raise Refusal(
            f"targets is {list(targets.shape)}, but hidden {list(hidden.shape)} needs one ID per "
            f"row: {list(hidden.shape[:-1])}."
        )
    if targets.is_floating_point() or targets.is_complex() or targets.dtype == torch.bool:
        raise Refusal(f"targets is {targets.dtype}. Pass token IDs, which are integers.")
    if targets.device != hidden.device:
        raise Refusal(f"targets is on {targets.device} and hidden on {hidden.device}. Move one.")
    if targets.untyped_storage().device.type == "meta":  # meta and fake tensors have no values
        return
    ids = targets.long()
    outside = ids[((ids < 0) | (ids >= V)) & (ids != ignore_index)]
    if len(outside):
        raise Refusal(
            f"Target {int(outside[0])} is outside 0..{V - 1}, the V={V} rows of weight. "
            f"To skip a position, give it ignore_index={ignore_index}."
        )
