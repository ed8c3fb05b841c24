//! The cargo gpustd subcommand.
