"""An emulated Arm machine that counts its instructions, for `benchmarks.arm`."""
