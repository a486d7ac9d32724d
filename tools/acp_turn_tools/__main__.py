from acp_turn_tools.cli import main

main(prog_name="acp-turn")
