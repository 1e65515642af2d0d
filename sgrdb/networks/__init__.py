"""The stripping-time networks: training, storage and inference."""
