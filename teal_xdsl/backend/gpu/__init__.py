"""The GPU back end: PTX, and the two devices that run it."""
