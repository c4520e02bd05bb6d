"""Model files: one ONNX graph whose metadata says all that a sensor needs to run it."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from ..core.files import readable
from ..core.settings import DEFAULT_PROVIDER
from ..specsense_python import CONTEXT_SIZE, PLANES, Calibration

FORMAT_VERSION = 2
METADATA_KEY = "specsense"
CALIBRATION_AXES = ("averages", "depth", "fft_size", "width")
DEFAULT_MODEL = "field"
SHIPPED_DIR = Path(__file__).parent / "models"
MAX_MODEL_BYTES = 256 << 20
MAX_METADATA_BYTES = 8 << 20

onnxruntime.disable_telemetry_events()  # For a program that loaded it before this package


@dataclass(frozen=True)
class Model:
    """A model that reads spectra. docs/models.md has the contract."""

    name: str
    session: onnxruntime.InferenceSession
    metadata: dict[str, Any]
    calibration: Calibration
    sha256: str = ""  # Of its file

    @property
    def planes(self) -> list[str]:
        return self.metadata["planes"]

    def score(self, features: np.ndarray, context: np.ndarray) -> np.ndarray:
        """features[batch, planes, bins] and context[batch, 3] give score[batch, bins]."""
        return run_graph(self.session, features, context)

    def check_fft_size(self, fft_size: int) -> None:
        if (needed := self.metadata["fft_size"]) not in (None, fft_size):
            raise ValueError(f"model {self.name!r} needs fft_size {needed}, not {fft_size}: leave it unset")


def run_graph(session: onnxruntime.InferenceSession, features: np.ndarray, context: np.ndarray) -> np.ndarray:
    return session.run(["score"], {"features": features, "context": context})[0]


def open_session(graph: bytes, provider: str = DEFAULT_PROVIDER) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # By default ONNX Runtime spins a thread on every core, which starves the flowgraph.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # Errors come as exceptions
    options.enable_mem_pattern = False  # It would plan and keep memory for each batch size
    return onnxruntime.InferenceSession(graph, options, providers=[provider])


def model_path(model: str | os.PathLike[str] | None) -> Path:
    shipped = sorted(path.stem for path in SHIPPED_DIR.glob("*.onnx"))
    name = os.fspath(model) if model else DEFAULT_MODEL
    path = SHIPPED_DIR / f"{name}.onnx" if name in shipped else Path(name).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no model {name!r}: give an .onnx file, or one of {', '.join(shipped)}")
    return path


def model_sha256(model: str | os.PathLike[str] | None) -> str:
    return hashlib.sha256(model_path(model).read_bytes()).hexdigest()


def open_model_file(
    model: str | os.PathLike[str] | None, kind: str, provider: str = DEFAULT_PROVIDER
) -> tuple[onnxruntime.InferenceSession, dict[str, Any]]:
    """The graph and metadata of a file or shipped model of that kind, or a ValueError with the mend."""
    path = model_path(model)
    if provider not in onnxruntime.get_available_providers():
        choices = ", ".join(onnxruntime.get_available_providers())
        raise ValueError(f"this ONNX Runtime has no provider {provider!r}: use one of {choices}")
    if path.suffix == ".pt":
        raise ValueError(f"{path} is a checkpoint: make a model of it with `specsense export`")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_MODEL_BYTES >> 20} MB for a model")
    try:
        session = open_session(path.read_bytes(), provider)
    except Exception as error:  # ONNX Runtime's errors share no base class
        reason = str(error).rpartition(" : ")[2].strip()
        if "model IR version" in reason or "opset versions" in reason:
            raise ValueError(f"{path} is in a newer ONNX format: upgrade onnxruntime") from None
        raise ValueError(
            f"{path} is damaged, or needs a newer onnxruntime ({reason}): copy or export it again"
        ) from None
    text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    if text is None:
        raise ValueError(f"{path} has no specsense metadata: write it with specsense_train.export")
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError(f"{path} has metadata over the limit of {MAX_METADATA_BYTES >> 20} MB")
    try:
        metadata = json.loads(text)
        newer, found_kind = metadata["format_version"] > FORMAT_VERSION, metadata.get("kind")
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(f"{path} has damaged metadata: export it again") from None
    if newer:
        raise ValueError(
            f"{path} is in the newer model format {metadata['format_version']}: upgrade gr-specsense"
        )
    if found_kind != kind:
        raise ValueError(f"{path} is a model of kind {found_kind!r}: this block needs one of kind {kind!r}")
    return session, metadata


def read_calibration(metadata: dict[str, Any]) -> Calibration:
    table = metadata["calibration"]
    axes = [table["axes"][axis] for axis in CALIBRATION_AXES]
    return Calibration(
        metadata["pooling"], axes, table["rates"], table["table"], table.get("mode_margins", [])
    )


def load_model(
    model: "Model | str | os.PathLike[str] | None" = None, provider: str = DEFAULT_PROVIDER
) -> Model:
    """Open an .onnx file or a shipped model by name; the field model if there is neither."""
    if isinstance(model, Model):
        return model
    session, metadata = open_model_file(model, "spectrum", provider)
    path = model_path(model)
    try:
        unknown = sorted(set(metadata["planes"]) - set(PLANES))
        loaded = Model(
            readable(path.stem), session, metadata, read_calibration(metadata), model_sha256(model)
        )
        _check_types(metadata)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} has damaged metadata ({str(error)[:80]}): export it again") from None
    if unknown:
        raise ValueError(f"{path} needs the feature plane {unknown[0]!r}: upgrade gr-specsense")
    _check_contract(loaded, path)
    return loaded


def _check_types(metadata: dict[str, Any]) -> None:
    types = {"window": str, "overlap": int | float, "fft_size": int | None, "bands": int | None}
    for key, expected in types.items():
        if not isinstance(metadata[key], expected):  # type: ignore[arg-type]
            raise TypeError(key)


def _check_contract(model: Model, path: Path) -> None:
    inputs = {tensor.name: tensor.shape for tensor in model.session.get_inputs()}
    outputs = [tensor.name for tensor in model.session.get_outputs()]
    if (
        set(inputs) != {"features", "context"}
        or inputs["features"][1:2] != [len(model.planes)]
        or inputs["context"][1:] != [CONTEXT_SIZE]
        or "score" not in outputs
    ):
        raise ValueError(
            f"{path} does not map features[batch, {len(model.planes)}, bins] and context[batch, "
            f"{CONTEXT_SIZE}] to score[batch, bins]: export it again"
        )
