"""The LSTMs of all members at once.

`torch.nn.LSTM` runs one set of weights at a time, and a loop under autograd spends most of its time on
bookkeeping. With the gradient written out, a step of all members is seven operations, and five back.
"""

from typing import Any

import torch
from torch import Tensor

# Writes its first argument times the sigmoid's slope, given the sigmoid's value, in one pass.
_by_sigmoid_slope = torch.ops.aten.sigmoid_backward.grad_input


def run_lstms(projected: Tensor, recurrent: Tensor) -> Tensor:
    """Hidden states (step, member, unit, field) from zero initial states. It may overwrite `projected`.

    `projected` (step, member, 4 x unit, field) is the input's share of the gates, biases included, and
    `recurrent` is (member, 4 x unit, unit). Leading steps of zeros leave the state at zero, so series of
    different lengths are aligned at their ends and need no mask.
    """
    return _Lstms.apply(projected, recurrent)


class _Lstms(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, recurrent: Tensor) -> Tensor:
        steps, members, _, fields = projected.shape
        units = recurrent.shape[-1]
        gates = projected.contiguous()
        cells = gates.new_zeros(steps + 1, members, units, fields)
        hidden, squashed = torch.zeros_like(cells), torch.empty_like(cells[1:])
        candidate, admit, forget, emit = (gate.unbind() for gate in gates.split(units, dim=2))
        sigmoid_gates, cell, state = gates[:, :, units:].unbind(), cells.unbind(), hidden.unbind()
        for step, (all_gates, squashed_cell) in enumerate(zip(gates.unbind(), squashed.unbind())):
            all_gates.baddbmm_(recurrent, state[step])
            candidate[step].tanh_()
            sigmoid_gates[step].sigmoid_()
            torch.mul(forget[step], cell[step], out=cell[step + 1]).addcmul_(admit[step], candidate[step])
            torch.mul(torch.tanh(cell[step + 1], out=squashed_cell), emit[step], out=state[step + 1])
        ctx.save_for_backward(gates, cells, squashed, hidden, recurrent)
        return hidden[1:]

    @staticmethod
    def backward(ctx: Any, hidden_gradient: Tensor) -> tuple[Tensor, Tensor]:
        gates, cells, squashed, hidden, recurrent = ctx.saved_tensors
        candidate, admit, forget, emit = gates.split(recurrent.shape[-1], dim=2)
        # Each gate's local slope, for all steps at once. The loop scales them into gradients in place.
        gate_gradients = torch.empty_like(gates)
        slopes = gate_gradients.unflatten(2, (-1, recurrent.shape[-1]))
        torch.addcmul(admit, admit * candidate, candidate, value=-1, out=slopes[:, :, 0])
        _by_sigmoid_slope(candidate, admit, grad_input=slopes[:, :, 1])
        _by_sigmoid_slope(cells[:-1], forget, grad_input=slopes[:, :, 2])
        _by_sigmoid_slope(squashed, emit, grad_input=slopes[:, :, 3])
        state_to_cell = torch.addcmul(emit, hidden[1:], squashed, value=-1).unbind()
        by_state = hidden_gradient.clone(memory_format=torch.contiguous_format).unbind()
        by_gate, carried = gate_gradients.unbind(), forget.unbind()
        cell_gates, output_gate = slopes[:, :, :3].unbind(), slopes[:, :, 3].unbind()
        by_cell = torch.zeros_like(by_state[0])
        by_cell_for_gates, transposed = by_cell.unsqueeze(1), recurrent.mT.contiguous()
        for step in reversed(range(len(by_gate))):
            by_cell.addcmul_(by_state[step], state_to_cell[step])
            cell_gates[step].mul_(by_cell_for_gates)
            output_gate[step].mul_(by_state[step])
            by_cell.mul_(carried[step])
            if step:
                by_state[step - 1].baddbmm_(transposed, by_gate[step])
        return gate_gradients, (gate_gradients @ hidden[:-1].mT).sum(dim=0)
