"""What every version of ACP shares: the words, the stop reasons and the world."""
