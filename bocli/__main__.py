from bocli.cli.main import main

main()
