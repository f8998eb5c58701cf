"""The `surgatt` command. Each module is one subcommand, and imports heavy code only to run."""
