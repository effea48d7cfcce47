"""Data sets, augmentation, the feature cache, the metric and the Trainer."""
