from kinesic_server.cli import main

main()
