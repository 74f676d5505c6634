from edge_mtmvis.cli.app import main

main()
