"""Senses the sweeps of a log: finds their noise floor, and hands them to the stages that IQ goes through."""
