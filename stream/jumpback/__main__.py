from jumpback.cli.main import main

main(prog_name="jumpback")
