"""Requirements of v2 that are sentences, not transitions."""
