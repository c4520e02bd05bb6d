"""What a station learns as usual, and the alerts that it raises. `watchman` joins the parts."""
