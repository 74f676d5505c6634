"""Benchmarks. Each module is one command; docs/benchmarks.md has the results."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
