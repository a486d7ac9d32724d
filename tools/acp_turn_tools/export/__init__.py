"""The model in other forms."""
