"""The C++ stages around the detector, set up from a model and from what users type."""

import os
from dataclasses import replace
from typing import Any

from ..core.resolution import whole_bins
from ..core.settings import DecisionSettings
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


def plan_for(model: Model, settings: DecisionSettings) -> BandPlan:
    """A model that was trained for a number of bands brings it along, and takes no other."""
    own = model.metadata["bands"]
    if own and (settings.channel_width or settings.plan or settings.bands not in (None, own)):
        raise ValueError(
            f"model {model.name!r} works only with its own {own} equal bands: leave the plan unset"
        )
    return replace(settings, bands=own or settings.bands).band_plan()


def make_decide(
    fft_size: int, model: Model, plan: BandPlan, settings: DecisionSettings, **options: Any
) -> decide_block:
    spectrum_bins = whole_bins("spectrum_bins", settings.spectrum_bins)
    return decide_block(
        fft_size,
        plan,
        model.calibration,
        settings.pfa,
        settings.on_hold,
        settings.off_hold,
        spectrum_bins,
        false_signal_interval=settings.false_signal_interval if settings.signals else 0,
        levels=settings.level_scale(),
        recorded_gain=settings.recorded_gain,
        **options,
    )


def decide(
    fft_size: int = 1024, model: ModelSource = None, *, live: bool = False, **settings: Any
) -> decide_block:
    """Sends `occupancy` messages. Inputs: score, spectrum, floor, header, slices.

    The other keywords are the fields of `DecisionSettings`.
    """
    model, chosen = load_model(model), DecisionSettings(**settings)
    model.check_fft_size(fft_size)
    block = make_decide(fft_size, model, plan_for(model, chosen), chosen, live=live)
    block.set_run({"signals": chosen.signals})
    return block
