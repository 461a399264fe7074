"""One module per command: a docstring for --help, `add_arguments(parser)` and `main(args)`."""
