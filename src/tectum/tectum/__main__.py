from tectum.cli import main

main()
