"""An evaluation as JSON. docs/evaluation.md has the format."""

from typing import Any

import orjson

from .boxes import LEAST_OVERLAP
from .rates import CONFIDENCE, Rate
from .scores import Answers, Scores

FORMAT_VERSION = 1


def _rate(rate: Rate) -> dict[str, Any]:
    return {"share": rate.share, "count": rate.count, "trials": rate.trials, "interval": rate.interval}


def _answers(answers: Answers) -> dict[str, Any]:
    return {name: _rate(rate) for name, rate in vars(answers).items()}


def _model(scores: Scores) -> dict[str, Any]:
    boxes = scores.boxes and {
        "least_overlap": LEAST_OVERLAP,
        "precision": _rate(scores.boxes.precision),
        "recall": _rate(scores.boxes.recall),
        "recall_by_snr": [{"snr_db": db} | _rate(rate) for db, rate in scores.boxes.recall_by_snr_db.items()],
    }
    return {
        "model": scores.model,
        "pd": scores.pd,
        "false_alarms": scores.false_alarms,
        "calibration_error": scores.calibration_error,
        "when_busy": _answers(scores.when_busy),
        "when_free": _answers(scores.when_free),
        "when_busy_by_snr": [
            {"snr_db": db} | _answers(each) for db, each in scores.when_busy_by_snr_db.items()
        ],
        "roc": [{"false_alarms": rate, "pd": pd} for rate, pd in scores.roc.tolist()],
        "reliability": [
            {"probability": given, "share_busy": found, "cells": round(cells)}
            for given, found, cells in scores.reliability.tolist()
        ],
        "boxes": boxes,
    }


def scores_json(all_scores: list[Scores], run: dict[str, Any]) -> bytes:
    """`run` says what was evaluated, and how. A share of no trials is null."""
    head = {"format": "specsense-evaluation", "format_version": FORMAT_VERSION, "confidence": CONFIDENCE}
    document = head | run | {"models": [_model(scores) for scores in all_scores]}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
