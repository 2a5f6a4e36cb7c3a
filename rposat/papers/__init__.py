"""The papers that ship with the harness. The core finds them as it finds any other."""
