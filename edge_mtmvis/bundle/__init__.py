"""The bundle: what a device needs. export/README.md defines the format."""
