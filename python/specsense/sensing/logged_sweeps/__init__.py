"""Senses a log's sweeps: finds their noise floor, and hands them to the stages that IQ goes through."""
