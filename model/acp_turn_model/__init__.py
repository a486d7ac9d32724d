"""The model: rule tables, the machines built from them, their properties and the checker."""
