"""Dynamic neural fields."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from tectum.records import Array


@dataclass
class NeuralField:
    """An Amari field with an inhibitory interneuron, which settles on one bubble of activity.

    Neighbours excite and farther neurons inhibit each other, through a difference of Gaussians.
    The interneuron follows the mean activity and inhibits every neuron alike.
    """

    shape: tuple[int, ...]
    tau: float = 5.0
    """Time constant, in steps."""
    input_gain: float = 1.0
    lateral_gain: float = 1.0
    rest: float = -0.5
    noise: float = 0.0
    excitation_width: float = 1.5
    inhibition_width: float = 4.0
    inhibition_share: float = 0.5
    interneuron_gain: float = 0.15
    """Inhibition for each fully active neuron in a bubble's cross-section."""
    interneuron_tau: float = 1.5
    steepness: float = 10.0
    ring: bool = False
    """Whether its edges join, as those of an angle's code do."""
    seed: int = 0
    potential: Array = field(init=False, repr=False)
    interneuron: float = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.potential = np.full(self.shape, self.rest)
        self.interneuron = 0.0
        self._random = np.random.default_rng(self.seed)

    @property
    def activity(self) -> Array:
        return expit(self.steepness * self.potential)

    def step(self, stimulus: Array, steps: int = 1) -> Array:
        """Advance under a constant stimulus of the field's shape, and give the activity."""
        spatial = np.array(self.shape) > 1
        # Counting per cross-section lets the same gain serve rows and sheets of any size.
        cross_section = (3 * self.excitation_width) ** max(spatial.sum() - 1, 0)
        drive = self.input_gain * np.arctan(stimulus) * 4 / np.pi + self.rest
        for _ in range(steps):
            activity = self.activity
            near, far = (
                gaussian_filter(activity, width * spatial, mode="wrap" if self.ring else "constant")
                for width in (self.excitation_width, self.inhibition_width)
            )
            load = np.maximum(activity - expit(self.steepness * self.rest), 0).sum() / cross_section
            self.interneuron += (load - self.interneuron) / self.interneuron_tau
            total = drive + self.lateral_gain * (near - self.inhibition_share * far)
            total -= self.interneuron_gain * self.interneuron
            if self.noise:
                total += self.noise * self._random.standard_normal(self.shape)
            self.potential += (total - self.potential) / self.tau
        return self.activity
