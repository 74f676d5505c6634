"""The fine-tuner as a device sees it: the outbox and the calls. It never imports torch."""
