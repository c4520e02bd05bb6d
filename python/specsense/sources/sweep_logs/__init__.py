"""The CSV logs of rtl_power, soapy_power and hackrf_sweep, read as whole sweeps."""
