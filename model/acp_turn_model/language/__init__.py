"""What a specification is written in. Nothing here is particular to one version of ACP."""
