"""The process that turns events into versions of the model."""
