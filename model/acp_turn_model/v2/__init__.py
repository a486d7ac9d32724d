"""How work ends in ACP v2."""
