"""Many small LSTMs advanced together.

`torch.nn.LSTM` runs one set of weights at a time, and a loop under autograd spends most of its time on
bookkeeping. With the gradient written out, a step of all members is seven operations, and five back.
"""

from typing import Any

import torch
from torch import Tensor

# In this order the three sigmoid gates are neighbours, and so are the three that feed the cell.
GATES = ("candidate", "input", "forget", "output")


def run_lstms(projected: Tensor, recurrent: Tensor) -> Tensor:
    """Hidden states (step, member, unit, field) from zero initial states.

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
        gates = projected.clone(memory_format=torch.contiguous_format)
        cells = gates.new_zeros(steps + 1, members, units, fields)
        hidden = torch.zeros_like(cells)
        candidate, admit, forget, emit = (gate.unbind() for gate in gates.split(units, dim=2))
        sigmoid_gates, cell, state = gates[:, :, units:].unbind(), cells.unbind(), hidden.unbind()
        for step, all_gates in enumerate(gates.unbind()):
            all_gates.baddbmm_(recurrent, state[step])
            candidate[step].tanh_()
            sigmoid_gates[step].sigmoid_()
            torch.mul(forget[step], cell[step], out=cell[step + 1]).addcmul_(admit[step], candidate[step])
            torch.tanh(cell[step + 1], out=state[step + 1]).mul_(emit[step])
        ctx.save_for_backward(gates, cells, hidden, recurrent)
        return hidden[1:]

    @staticmethod
    def backward(ctx: Any, hidden_gradient: Tensor) -> tuple[Tensor, Tensor]:
        gates, cells, hidden, recurrent = ctx.saved_tensors
        candidate, admit, forget, emit = gates.split(recurrent.shape[-1], dim=2)
        squashed = cells[1:].tanh()
        # Each gate's local slope, for all steps at once. The loop scales them into gradients in place.
        slopes = torch.stack(
            [
                admit * (1 - candidate.square()),
                candidate * admit * (1 - admit),
                cells[:-1] * forget * (1 - forget),
                squashed * emit * (1 - emit),
            ],
            dim=2,
        )
        gate_gradients = slopes.flatten(2, 3)
        state_gradients = hidden_gradient.clone(memory_format=torch.contiguous_format)
        by_gate, by_state = gate_gradients.unbind(), state_gradients.unbind()
        cell_gates, output_gate = slopes[:, :, :3].unbind(), slopes[:, :, 3].unbind()
        state_to_cell, carried = (emit * (1 - squashed.square())).unbind(), forget.unbind()
        by_cell = torch.zeros_like(by_state[0])
        by_cell_for_gates, transposed = by_cell.unsqueeze(1), recurrent.mT.contiguous()
        for step in reversed(range(len(by_gate))):
            by_cell.addcmul_(by_state[step], state_to_cell[step])
            cell_gates[step].mul_(by_cell_for_gates)
            output_gate[step].mul_(by_state[step])
            by_cell.mul_(carried[step])
            if step:
                by_state[step - 1].baddbmm_(transposed, by_gate[step])
        return gate_gradients, torch.einsum("smgf,smuf->mgu", gate_gradients, hidden[:-1])
