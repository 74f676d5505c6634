"""The `cortex-m4` target: a bundle's C, built for that core and run in an emulator."""
