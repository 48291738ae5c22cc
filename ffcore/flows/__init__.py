"""The memo's framework, for any feature: flow fields, their modes, and mixtures of them."""
