//! Empty: only its dependencies are wanted.
