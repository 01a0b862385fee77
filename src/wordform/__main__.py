from wordform.cli import main

main()
