from gsquared.cli.main import main

main()
