from freeriding.cli import main

main()
