"""The C++ stages around the detector, set up from a model and from what users type."""

import os
from collections.abc import Iterable

from ..core.plans import PlanSource, make_plan
from ..specsense_python import BandPlan, decide_block, features_block
from .baseline import Baseline, load_baseline
from .model import Model, load_model

ModelSource = Model | str | os.PathLike[str] | None


def features(
    fft_size: int = 1024,
    model: ModelSource = None,
    fixed_gain: bool = False,
    baseline: Baseline | str | os.PathLike[str] | None = None,
) -> features_block:
    """The model's inputs. Inputs: spectrum, header, slices. Outputs: planes, context, floor, header."""
    model = load_model(model)
    model.check_fft_size(fft_size)
    receiver = load_baseline(baseline).receiver(fft_size) if baseline else None
    return features_block(fft_size, model.planes, fixed_gain, receiver)


def plan_for(
    model: Model,
    bands: int | None,
    channel_width: float | None,
    channel_anchor: float,
    plan: PlanSource,
    ignore: Iterable[tuple[float, float]],
) -> BandPlan:
    """A model that was trained for a number of bands brings it along, and takes no other."""
    own = model.metadata["bands"]
    if own and (channel_width or plan or bands not in (None, own)):
        raise ValueError(f"model {model.name!r} knows only its own {own} equal bands: leave the plan unset")
    return make_plan(own or bands, channel_width, channel_anchor, plan, ignore)


def decide(
    fft_size: int = 1024,
    model: ModelSource = None,
    *,
    bands: int | None = None,
    channel_width: float | None = None,
    channel_anchor: float = 0,
    plan: PlanSource = None,
    ignore: Iterable[tuple[float, float]] = (),
    pfa: float = 1e-3,
    on_hold: float = 0,
    off_hold: float = 0,
    spectrum_bins: int = 0,
    live: bool = False,
) -> decide_block:
    """Sends `occupancy` messages. Inputs: score, spectrum, floor, header, slices."""
    model = load_model(model)
    model.check_fft_size(fft_size)
    band_plan = plan_for(model, bands, channel_width, channel_anchor, plan, ignore)
    return decide_block(fft_size, band_plan, model.calibration, pfa, on_hold, off_hold, spectrum_bins, live)
