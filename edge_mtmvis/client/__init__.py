"""The fine-tuner as a device sees it: the wire format, the outbox and the calls. It never imports torch."""
