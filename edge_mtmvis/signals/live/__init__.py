"""Live readings to windows, by the rules under "Live readings" in export/README.md. Start at `windower`."""
