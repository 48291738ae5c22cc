"""From a starting pose to a smooth warp: solve the programme, follow the flow, solve again."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ffcore.shape.contours import Contours
from ffcore.shape.flow.programme import Anchored, Programme, Settings, build
from ffcore.shape.flow.solver import Solution, solve, solve_exactly
from ffcore.shape.model import Model
from ffcore.shape.warp import Warp

BEND = 10.0  # how freely the warp follows a flow that is not affine


@dataclass(frozen=True, eq=False)
class Flow:
    """One solved programme, read as a motion of the model.

    Attributes:
        contours: the image.
        start: the model's bins before the flow, in pixels.
        unit: pixels per unit.
    """

    contours: Contours
    start: Contours
    unit: float
    programme: Programme
    solution: Solution

    @classmethod
    def solve(
        cls,
        model: Anchored,
        placed: Contours,
        contours: Contours,
        unit: float,
        settings: Settings,
        *,
        exact: bool = False,
        gap: float = 0.01,
    ) -> Self:
        """State and solve one programme: with HiGHS if `exact`, and else to within `gap`."""
        programme = build(model, placed, contours, unit, settings)
        solution = solve_exactly(programme) if exact else solve(programme, gap=gap)
        return cls(contours, placed, unit, programme, solution)

    @property
    def expected(self) -> np.ndarray:
        """`(K, 3)`: each bin's expected move in x and y, in pixels, and its turn in radians."""
        moves = np.einsum("jak,ak->kj", self.programme.motion, self.solution.flow)
        return moves * np.array([self.unit, self.unit, 1])

    @property
    def end(self) -> np.ndarray:
        """`(K, 2)`: where each bin is expected to land."""
        return self.start.points + self.expected[:, :2]

    def selection(self, contours: Contours | None = None) -> np.ndarray:
        """How far each point of the image, or of a part of it, is selected: 0 to 1."""
        contours = self.contours if contours is None else contours
        owners = contours.pieces if contours.sides is None else contours.sides[contours.pieces]
        chosen = np.zeros(max(owners.max(initial=0), self.programme.choices.max(initial=0)) + 1)
        chosen[self.programme.choices] = self.solution.selected
        return chosen[owners] if owners.ndim == 1 else np.abs(chosen[owners] @ [1, -1])


def solve_flow(
    model: Model,
    start: Warp,
    contours: Contours,
    settings: Settings,
    *,
    exact: bool = False,
    gap: float = 0.01,
) -> Flow:
    """`Flow.solve` for a drawing's model, from the place that `start` gives it."""
    if contours.sides is not None and np.linalg.det(start.affine[:2]) < 0:
        model = replace(model, inside=-model.inside)
    placed = start.carry(model.bins)
    return Flow.solve(model, placed, contours, start.scale(), settings, exact=exact, gap=gap)


def deform(
    model: Model,
    start: Warp,
    contours: Contours,
    settings: Settings,
    *,
    passes: int = 2,
    exact: bool = False,
    gap: float = 0.01,
) -> tuple[Warp, list[Flow]]:
    """The warp that the flows lead to, and the flow of each pass.

    A bin can split its mass between distant edges and so appear to land where there is none.
    Later passes start from the last one's warp with a short reach, which leaves no room for that.
    """
    warp, flows = start, []
    for _ in range(passes):
        flows.append(solve_flow(model, warp, contours, settings, exact=exact, gap=gap))
        warp = warp.towards(flows[-1].end, 0.5 * (flows[-1].solution.matched + 0.05), BEND)
        settings = settings._replace(reach=6.0, max_turn=0.5, arcs=10, distance=0.04)
    return warp, flows
