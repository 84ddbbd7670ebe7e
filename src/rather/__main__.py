from rather.cli.main import main

main()
