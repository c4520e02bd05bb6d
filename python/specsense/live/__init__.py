"""Sensing from radios: sources, sweeps, and choosing a channel to transmit on."""
