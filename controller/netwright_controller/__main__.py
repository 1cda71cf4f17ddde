from netwright_controller.cli.main import main

main()
