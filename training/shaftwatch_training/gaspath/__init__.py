"""Gas-path diagnosis: the engine model, the recognisers, and fitting a plant's model."""
