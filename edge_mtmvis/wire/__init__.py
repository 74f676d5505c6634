"""What devices and the fine-tuner send each other. export/protocol.md defines it."""
