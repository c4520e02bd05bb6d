"""SoapySDR and UHD receivers."""
