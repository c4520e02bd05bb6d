#!/usr/bin/env bash
# Holds the layers of docs/architecture.md. The contracts are in pyproject.toml.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHONPATH=python:apps ./run lint-imports --no-cache
